#include "base/heap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Address space: only what is touched takes memory. */
#define RESERVE_BYTES (256 << 20)
#define OWN_MAPPING_BYTES (16 << 20)
#define USUAL_PAD_BYTES (128 << 10)

/* Has malloc extend its heap in one step, and asks for huge pages there, which spare the TLB. */
static void reserve_huge_pages(void)
{
	char *start = sbrk(0), *end;
	void *volatile block; /* or the compiler drops the allocation */

	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * RESERVE_BYTES);
	mallopt(M_TOP_PAD, RESERVE_BYTES);
	block = malloc(OWN_MAPPING_BYTES / 2);
	free(block);
	mallopt(M_TOP_PAD, USUAL_PAD_BYTES);

	end = sbrk(0);
	if (end > start)
		madvise(start, end - start, MADV_HUGEPAGE);
}

void heap__expect_churn(void)
{
	/* Fast bins put off joining free blocks until those have left the cache. */
	mallopt(M_MXFAST, 0);
	reserve_huge_pages();
}
