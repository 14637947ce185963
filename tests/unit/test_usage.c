/* CPU, memory, threads and limits, from copies of /proc and /sys/fs/cgroup. */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/unit/tree.h"
#include "tests/unit/unit.h"
#include "user/proc/cgroup_usage.h"
#include "user/proc/procfs.h"
#include "user/proc/threads.h"
#include "user/proc/usage.h"

#define MIB (1 << 20)

static struct counters_event unknown_counters(void)
{
	return event__make(EVENT_COUNTERS, 0, NULL).counters;
}

static void find_limits(struct cgroup_usage *usage, const struct tree *tree, const char *list)
{
	cgroup_usage__find_limits(usage, list, (const char *[]){ "/nowhere", tree->path, NULL });
}

static struct counters_event read_cgroups(struct cgroup_usage *usage)
{
	struct counters_event counters = unknown_counters();

	cgroup_usage__read(usage, &counters);
	return counters;
}

static void test_v2_parent_limits(void **state)
{
	struct cgroup_usage usage = { 0 };
	struct counters_event counters;

	tree__put(*state, "pod/memory.max", "104857600\n");
	tree__put(*state, "pod/memory.current", "52428800\n");
	tree__put(*state, "pod/memory.stat", "shmem_thp 9\nshmem 4096\ninactive_file 10485760\n");
	tree__put(*state, "pod/cpu.max", "50000 100000\n");
	tree__put(*state, "pod/cpu.stat", "nr_throttled 10\nthrottled_usec 1000\n");
	tree__put(*state, "pod/app/memory.max", "max\n");
	tree__put(*state, "pod/app/cpu.max", "200000 100000\n");
	tree__put(*state, "pod/app/cpu.stat", "nr_throttled 0\nthrottled_usec 0\n");
	find_limits(&usage, *state, "0::/pod/app\n");

	tree__put(*state, "pod/cpu.stat", "nr_throttled 14\nthrottled_usec 8000\n");
	tree__put(*state, "pod/app/cpu.stat", "nr_throttled 1\nthrottled_usec 2000\n");
	find_limits(&usage, *state, "0::/pod/app\n"); /* must not lose what has built up */
	counters = read_cgroups(&usage);
	assert_int_equal(counters.memory_limit_bytes, 100 * MIB);
	assert_int_equal(counters.cgroup_bytes, 40 * MIB);
	assert_int_equal(counters.cgroup_tmpfs_bytes, 4096);
	assert_int_equal(counters.cpu_limit_millicores, 500);
	assert_int_equal(counters.throttled_ns, 7 * NS_PER_MS);
	assert_int_equal(counters.throttled_periods, 4);
	assert_int_equal(read_cgroups(&usage).throttled_ns, 0);
	cgroup_usage__free(&usage);
}

static void test_v1_limits(void **state)
{
	struct cgroup_usage usage = { 0 };
	struct counters_event counters;

	tree__put(*state, "memory/memory.limit_in_bytes", "9223372036854771712\n");
	tree__put(*state, "memory/m/memory.limit_in_bytes", "8388608\n");
	tree__put(*state, "memory/m/memory.usage_in_bytes", "4194304\n");
	tree__put(*state, "memory/m/memory.stat",
		  "inactive_file 1\ntotal_shmem 7\ntotal_inactive_file 1048576\n");
	tree__put(*state, "cpu/cpu.cfs_quota_us", "-1\n");
	tree__put(*state, "cpu/c/cpu.cfs_quota_us", "150000\n");
	tree__put(*state, "cpu/c/cpu.cfs_period_us", "100000\n");
	tree__put(*state, "cpu/c/cpu.stat", "nr_throttled 1\nthrottled_time 5\n");
	find_limits(&usage, *state, "4:memory:/m\n2:cpu,cpuacct:/c\n0::/\n");

	tree__put(*state, "cpu/c/cpu.stat", "nr_throttled 3\nthrottled_time 905\n");
	counters = read_cgroups(&usage);
	assert_int_equal(counters.memory_limit_bytes, 8 * MIB);
	assert_int_equal(counters.cgroup_bytes, 3 * MIB);
	assert_int_equal(counters.cgroup_tmpfs_bytes, 7);
	assert_int_equal(counters.cpu_limit_millicores, 1500);
	assert_int_equal(counters.throttled_ns, 900);
	cgroup_usage__free(&usage);
}

static void test_no_limit_differs_from_no_view(void **state)
{
	struct cgroup_usage usage = { 0 };

	tree__put(*state, "free/cpu.max", "max 100000\n");
	tree__put(*state, "free/memory.max", "garbage");
	find_limits(&usage, *state, "0::/free\n");
	assert_int_equal(read_cgroups(&usage).throttled_ns, 0);
	assert_int_equal(read_cgroups(&usage).cpu_limit_millicores, UNKNOWN);
	assert_int_equal(read_cgroups(&usage).memory_limit_bytes, UNKNOWN);

	find_limits(&usage, *state, "0::/free/../free\n");
	assert_int_equal(read_cgroups(&usage).throttled_ns, UNKNOWN);
	cgroup_usage__free(&usage);
}

static void put_thread(const struct tree *tree, int tid, const char *name, int waited_ns)
{
	char path[40], text[40];

	snprintf(path, sizeof(path), "task/%d/comm", tid);
	snprintf(text, sizeof(text), "%s\n", name);
	tree__put(tree, path, text);
	snprintf(path, sizeof(path), "task/%d/schedstat", tid);
	snprintf(text, sizeof(text), "5000 %d 3\n", waited_ns);
	tree__put(tree, path, text);
}

static void test_gc_mode_is_unknown_until_set_up(void **state)
{
	const struct tree *tree = *state;

	put_thread(tree, 10, "dotnet", 0);
	assert_int_equal(threads__gc_mode(tree->fd), UNKNOWN);
	put_thread(tree, 12, ".NET Finalizer", 0);
	assert_int_equal(threads__gc_mode(tree->fd), GC_MODE_WORKSTATION);
	put_thread(tree, 11, ".NET Server GC", 0);
	assert_int_equal(threads__gc_mode(tree->fd), GC_MODE_SERVER);
}

static void test_census_follows_new_threads(void **state)
{
	const struct tree *tree = *state;
	struct thread_census census = { 0 };

	put_thread(tree, 10, ".NET TP Gate", 100);
	put_thread(tree, 11, ".NET TP Worker", 100);
	thread_census__update(&census, tree->fd);
	assert_int_equal(census.pool_workers, 1);

	put_thread(tree, 11, ".NET TP Worker", 130);
	put_thread(tree, 9, ".NET TP Gate", 5); /* still under its creator's name */
	assert_int_equal(thread_census__update(&census, tree->fd), 35);
	put_thread(tree, 9, ".NET TP Worker", 5);
	assert_int_equal(thread_census__update(&census, tree->fd), 0);
	assert_int_equal(census.pool_workers, 2);
	thread_census__free(&census);
}

static void test_gate_thread_is_no_worker_before_net8(void **state)
{
	const struct tree *tree = *state;
	struct thread_census census = { 0 };

	for (int tid = 1; tid <= 3; tid++)
		put_thread(tree, tid, ".NET ThreadPool", 0);
	thread_census__update(&census, tree->fd);
	assert_int_equal(census.pool_workers, 2);
	thread_census__free(&census);
}

static void test_status_and_stat(void **state UNUSED)
{
	struct proc_status status;
	struct proc_stat stat;

	proc_status__parse(&status,
			   "Name:\tPPid: 9\nPPid:\t1\nUid:\t0\t33\t0\t0\n"
			   "NSpid:\t500\t20\t1\nVmRSS:\t  12 kB\nRssAnon:\t9999999999999999999");
	assert_int_equal(status.parent, 1);
	assert_int_equal(status.uid, 33);
	assert_int_equal(status.ns_pid, 1);
	assert_int_equal(status.rss_bytes, 12 * 1024);
	assert_int_equal(status.anon_bytes, UNKNOWN);
	assert_int_equal(status.threads, UNKNOWN);

	assert_true(proc_stat__parse(&stat, "7 (a) b) S 4 5 6 7 -1 9 10 11 12 13 14 15 16 17 18 19 "
					    "20 21 22 23"));
	assert_int_equal(stat.major_faults, 12);
	assert_int_equal(stat.start_ticks, 22);
	assert_false(proc_stat__parse(&stat, "7 (a) S 4 5"));
	assert_false(proc_stat__parse(&stat, "7 (a)"));
	assert_false(proc_stat__parse(&stat, ""));
}

static void test_own_cpu_time(void **state UNUSED)
{
	int64_t before = clock__read(CLOCK_PROCESS_CPUTIME_ID);
	struct counters_event counters = unknown_counters();
	struct usage *usage = usage__new(getpid());
	int64_t start = clock__read(CLOCK_PROCESS_CPUTIME_ID);

	while (clock__read(CLOCK_PROCESS_CPUTIME_ID) - start < 10 * NS_PER_MS)
		continue;
	usage__read(usage, &counters);
	assert_in_range(counters.cpu_ns, 10 * NS_PER_MS,
			clock__read(CLOCK_PROCESS_CPUTIME_ID) - before);
	assert_int_equal(counters.threads, 1);
	assert_true(counters.anon_bytes > 0 && counters.rss_bytes > counters.anon_bytes);
	assert_true(usage__host_busy_ns() > 0);
	usage__free(usage);
}

static void test_missing_process_stays_unknown(void **state UNUSED)
{
	struct counters_event counters = unknown_counters(), untouched = counters;
	struct usage *usage = usage__new((1 << 22) + 1); /* past the largest pid */

	usage__read(usage, &counters);
	assert_memory_equal(&counters, &untouched, sizeof(counters));
	usage__free(usage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tree_test(test_v2_parent_limits),
		tree_test(test_v1_limits),
		tree_test(test_no_limit_differs_from_no_view),
		tree_test(test_gc_mode_is_unknown_until_set_up),
		tree_test(test_census_follows_new_threads),
		tree_test(test_gate_thread_is_no_worker_before_net8),
		cmocka_unit_test(test_status_and_stat),
		cmocka_unit_test(test_own_cpu_time),
		cmocka_unit_test(test_missing_process_stays_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
