#include "user/proc/memory_split.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "user/proc/pagemap.h"
#include "user/proc/procfs.h"

#define KIB 1024

/* Anonymous memory that is known not to be native. */
struct claim {
	struct memory_range range;
	enum memory_part part;
};

struct splitter {
	struct memory_event *split;
	int proc_fd, pagemap_fd;
	VEC(struct claim) claims; /* by their end */
	size_t next_claim;	  /* the first that ends above the mappings seen so far */
	int64_t shared_code_bytes;
};

enum memory_part memory_split__part_of(const struct mapping *mapping)
{
	if (mapping__is_double_mapped(mapping))
		return MEMORY_CODE;
	if (mapping->inode || text__starts_with(mapping->path, "[v")) /* [vdso], [vvar] */
		return MEMORY_FILES;
	if (text__equal(mapping->path, "[stack]"))
		return MEMORY_STACKS;
	return mapping->executable ? MEMORY_CODE : MEMORY_NATIVE;
}

/*
 * A stack has no name, and the kernel may have merged it with the mapping above. glibc keeps a
 * thread's list of robust futexes in the top page of its stack. musl registers none until it is
 * used, so there the claim ends at the stack pointer.
 */
static bool claim_stack(void *context, pid_t tid)
{
	struct splitter *splitter = context;
	uint64_t top = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &top, &size) || !top)
		top = procfs__blocked_at(splitter->proc_fd, tid).stack_pointer;
	if (top)
		vec__push(&splitter->claims,
			  (struct claim){ { 0, roundup(top + 1, getpagesize()) }, MEMORY_STACKS });
	return true;
}

static int by_end(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return COMPARE(a->range.end, b->range.end);
}

static void add_anonymous(struct splitter *splitter, const struct mapping *mapping, int64_t rss)
{
	uint64_t from = mapping->start;

	for (; splitter->next_claim < splitter->claims.count; splitter->next_claim++) {
		const struct claim *claim = &splitter->claims.items[splitter->next_claim];
		uint64_t start = MAX(claim->range.start, from);
		uint64_t end = MIN(claim->range.end, mapping->end);
		bool goes_on = claim->range.end > mapping->end;

		/* A stack starts where the mapping that holds its top does, above a guard page. */
		if (start < end && rss && !(goes_on && claim->part == MEMORY_STACKS)) {
			int64_t bytes =
				end - start == mapping->end - mapping->start
					? rss
					: pagemap__resident_bytes(splitter->pagemap_fd, start, end);

			bytes = MIN(MAX(bytes, 0), rss);
			splitter->split->bytes[claim->part] += bytes;
			rss -= bytes;
			from = end;
		}
		if (goes_on)
			break;
	}
	splitter->split->bytes[MEMORY_NATIVE] += rss;
}

static void add_mapping(struct splitter *splitter, const struct mapping *mapping,
			enum memory_part part, int64_t rss)
{
	splitter->split->rss_bytes += rss;
	if (part == MEMORY_NATIVE)
		add_anonymous(splitter, mapping, rss);
	else
		splitter->split->bytes[part] += rss;
	if (part == MEMORY_CODE && mapping->shared)
		splitter->shared_code_bytes += rss;
}

/* Line by line, since it has a kilobyte for each mapping. */
static void read_smaps(struct splitter *splitter, FILE *smaps)
{
	enum memory_part part = MEMORY_NATIVE;
	struct mapping mapping = { 0 }, next;
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, smaps) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (text__starts_with(line, "Rss:")) {
			add_mapping(splitter, &mapping, part, procfs__value(line, "Rss:") * KIB);
		} else if (text__starts_with(line, "Swap:")) {
			splitter->split->swap_bytes += procfs__value(line, "Swap:") * KIB;
		} else if (mapping__parse(&next, line)) {
			part = memory_split__part_of(&next);
			mapping = next;
			mapping.path = ""; /* it was in @line */
		}
	}
	free(line);
}

bool memory_split__read(struct memory_event *split, pid_t pid, const struct memory_range *gc_heap,
			size_t count)
{
	struct splitter splitter = { split, file__open_proc(pid, "", O_PATH) };
	int smaps_fd = openat(splitter.proc_fd, "smaps", O_RDONLY | O_CLOEXEC);
	FILE *smaps = smaps_fd < 0 ? NULL : fdopen(smaps_fd, "r");
	int64_t *bytes = split->bytes;
	struct proc_status status;
	bool is_alive = false;

	*split = (struct memory_event){ 0 };
	splitter.pagemap_fd = openat(splitter.proc_fd, "pagemap", O_RDONLY | O_CLOEXEC);
	if (!smaps) {
		close_fd(&smaps_fd);
		goto out;
	}
	for (const struct memory_range *range = gc_heap; count && range < gc_heap + count; range++)
		vec__push(&splitter.claims,
			  (struct claim){ { range->start - range->start % getpagesize(),
					    roundup(range->end, getpagesize()) },
					  MEMORY_GC_HEAP });
	procfs__each_id(splitter.proc_fd, "task", claim_stack, &splitter);
	vec__sort(&splitter.claims, by_end);
	read_smaps(&splitter, smaps);
	fclose(smaps);

	/* The list just stops if the process ends meanwhile. */
	is_alive = proc_status__read(&status, splitter.proc_fd) && status.shmem_bytes != UNKNOWN;
	if (!is_alive)
		goto out;
	bytes[MEMORY_TMPFS] =
		MIN(MAX(status.shmem_bytes - splitter.shared_code_bytes, 0), bytes[MEMORY_FILES]);
	bytes[MEMORY_FILES] -= bytes[MEMORY_TMPFS];
	if (!count)
		bytes[MEMORY_GC_HEAP] = bytes[MEMORY_NATIVE] = UNKNOWN;
out:
	vec__free(&splitter.claims);
	close_fd(&splitter.pagemap_fd);
	close_fd(&splitter.proc_fd);
	return is_alive;
}
