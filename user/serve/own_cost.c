#include "user/serve/own_cost.h"

#include <dirent.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/model/schema.h"
#include "user/serve/exposition.h"

#define PROC_FILE_LIMIT 65536

/* The number after @key in the file @name of /proc/self, or UNKNOWN. */
static int64_t read_number(const char *name, const char *key)
{
	char *text = NULL, *path = xasprintf("/proc/self/%s", name);
	int fd = file__open_regular(path);
	const char *found = NULL;
	int64_t number;

	if (fd >= 0 && file__read_all(fd, PROC_FILE_LIMIT, &text) >= 0)
		found = strstr(text, key);
	number = found ? strtoll(found + strlen(key), NULL, 10) : UNKNOWN;
	close_fd(&fd);
	free(text);
	free(path);
	return number;
}

/* Children too, since one writes each recording. */
static int64_t cpu_ns(void)
{
	struct rusage children = { 0 };

	getrusage(RUSAGE_CHILDREN, &children);
	return clock__read(CLOCK_PROCESS_CPUTIME_ID) +
	       (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * NS_PER_SEC +
	       (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * NS_PER_US;
}

static int64_t program_run_ns(DIR *fds, const char *fd)
{
	char target[32] = "", name[NAME_MAX + sizeof("fdinfo/")];

	if (readlinkat(dirfd(fds), fd, target, sizeof(target) - 1) < 0 ||
	    strcmp(target, "anon_inode:bpf-prog") != 0)
		return UNKNOWN;
	snprintf(name, sizeof(name), "fdinfo/%s", fd);
	return read_number(name, "run_time_ns:");
}

static void write_descriptors(FILE *out)
{
	static const struct family open_fds = { "clrbpf_open_fds", METRIC_GAUGE,
						"Descriptors that clrbpf has open." };
	static const struct family bpf_time = {
		"clrbpf_bpf_run_time_seconds_total", METRIC_COUNTER,
		"Time in its BPF programs, while kernel.bpf_stats_enabled is set."
	};
	DIR *fds = opendir("/proc/self/fd");
	int64_t count = 0, run_ns = 0;

	if (!fds)
		return;
	for (const struct dirent *entry; (entry = readdir(fds));) {
		count += entry->d_name[0] != '.';
		total__add(&run_ns, program_run_ns(fds, entry->d_name));
	}
	closedir(fds);
	family__write_single(&open_fds, out, count - 1);
	/* Zero means that the kernel is not measuring. */
	family__write_single(&bpf_time, out, run_ns ?: UNKNOWN);
}

void own_cost__write(FILE *out)
{
	static const struct family build = { "clrbpf_build_info", METRIC_GAUGE,
					     "The version of clrbpf." };
	static const struct family cpu = { "clrbpf_cpu_time_seconds_total", METRIC_COUNTER,
					   "CPU time of clrbpf, without its probes." };
	static const struct family resident = { "clrbpf_resident_memory_bytes", METRIC_GAUGE,
						"Resident memory of clrbpf." };
	static const struct family heap = { "clrbpf_heap_bytes", METRIC_GAUGE,
					    "Memory that clrbpf has allocated and not freed." };
	int64_t resident_kib = read_number("status", "VmRSS:");
	struct mallinfo2 allocator = mallinfo2();
	char *version = NULL;

	labels__add(&version, "version", clrbpf_version);
	family__write_header(&build, out);
	family__write(&build, out, version, NULL, 1);
	free(version);

	family__write_single(&cpu, out, cpu_ns());
	family__write_single(&resident, out, resident_kib * 1024);
	family__write_single(&heap, out, (int64_t)(allocator.uordblks + allocator.hblkhd));
	write_descriptors(out);
}
