/* A recording from perf, which is edited in place and so must never grow. */
#include <string.h>
#include <unistd.h>

#include "perfmap/perf_data.h"
#include "tests/fuzz/fuzz.h"

void fuzz__seeds(void)
{
	/* The header, then an mmap record of pid 7. */
	uint64_t file[] = { 0, 104, 0, 0, 0, 56, 48, 48ULL << 48 | 1, 7, 0, 0, 0, 0 };

	memcpy(file, (char[8]){ "PERFILE2" }, 8);
	memcpy(&file[12], "/ab.dll", 8);
	fuzz__add_seed(file, sizeof(file));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = fuzz__file(data, size);

	perf_data__mark_managed(fd, 7);
	fuzz__check(lseek(fd, 0, SEEK_END) == (off_t)size);
	close(fd);
	return 0;
}
