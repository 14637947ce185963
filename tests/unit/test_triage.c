#include "user/analyze/triage.h"

#include <signal.h>

#include "tests/unit/expect.h"
#include "tests/unit/story.h"
#include "tests/unit/unit.h"
#include "user/analyze/ending.h"

#define MIB (1LL << 20)
#define GUILTY "Shop.Cart.Total()"
#define FROM_GUILTY(leaf) leaf " < " GUILTY " < Shop.Program.Main()"
#define WORKER " < System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart()"
#define TASK_WAIT "futex < System.Threading.Monitor.Wait() < System.Threading.Tasks.Task.Wait()"
#define LOCK_WAIT "futex < System.Threading.Monitor.Enter(Object)"

/* What happens in one second of a story. */
typedef void (*scene_fn)(struct story *story, int64_t second);

static struct verdict verdict;

static void judge_with(scene_fn scene, int seconds, const struct thresholds *thresholds,
		       uint32_t subjects)
{
	struct triage *triage = triage__new(thresholds);
	struct story story;

	story__begin(&story, triage__sink(triage), subjects);
	for (int second = 0; second < seconds; second++) {
		scene(&story, second);
		story__tick(&story);
	}
	verdict__free(&verdict);
	triage__conclude(triage, &verdict);
	triage__free(triage);
	story__end(&story);
}

static void judge(scene_fn scene)
{
	judge_with(scene, 10, NULL, triage__interest().subjects | TRIAGE_FOLLOW_UPS);
}

static const struct finding *expect_only(scene_fn scene, enum finding_kind kind, const char *words)
{
	judge(scene);
	return expect__only_finding(&verdict, kind, words);
}

static void expect_nothing(scene_fn scene)
{
	judge(scene);
	expect__no_finding(&verdict);
}

static void burn_on(struct story *story, int64_t tid, int64_t ms, const char *stack)
{
	struct event sample = story__event(story, EVENT_SAMPLE);

	sample.tid = tid;
	sample.sample.on_cpu = true;
	sample.sample.weight_ns = ms * NS_PER_MS;
	story->second.counters.cpu_ns += ms * NS_PER_MS;
	story__send(story, sample, stack);
}

static void burn(struct story *story, int64_t ms, const char *stack)
{
	burn_on(story, 1, ms, stack);
}

/* A GC of 100 ms, whose pause is @parts with the rest as work. */
static void collect(struct story *story, enum gc_reason reason, int64_t heap,
		    struct pause_event parts)
{
	struct event pause = story__event(story, EVENT_PAUSE), gc = story__event(story, EVENT_GC);
	struct event alloc = story__event(story, EVENT_ALLOC);

	alloc.alloc = (struct alloc_event){ "System.Byte[]", reason == GC_REASON_ALLOC_LARGE, MIB };
	story__send(story, alloc, FROM_GUILTY("System.Array.Resize()"));
	pause.pause = parts;
	pause.pause.pause_ns = gc.gc.pause_ns = 100 * NS_PER_MS;
	pause.pause.work_ns =
		gc.gc.pause_ns - parts.suspend_ns - parts.cpu_wait_ns - parts.throttled_ns;
	story__send(story, pause, FROM_GUILTY("memmove"));
	gc.gc.generation = 2;
	gc.gc.reason = reason;
	gc.gc.suspend_ns = parts.suspend_ns + parts.suspend_cpu_wait_ns;
	gc.gc.heap_after_bytes = heap;
	story__send(story, gc, FROM_GUILTY("System.GC.Collect()"));
	story->second.counters.gc_pause_ns += gc.gc.pause_ns;
}

static void sleeps(struct story *story, int64_t tid, int64_t switches, const char *stack)
{
	struct event thread = story__event(story, EVENT_THREAD);

	thread.tid = tid;
	thread.thread = (struct thread_event){ "thread", THREAD_SLEEPING, .switches = switches };
	story__send(story, thread, stack);
}

static void throw(struct story * story, const char *type, int64_t count)
{
	struct event one = story__event(story, EVENT_EXCEPTION),
		     all = story__event(story, EVENT_THROWS);

	one.exception.type = type;
	story__send(story, one, FROM_GUILTY("System.Int32.Parse(String)"));
	all.throws = (struct throws_event){ type, "System.Int32.Parse(String)", count };
	story__send(story, all, NULL);
	story->second.counters.exception_count += count;
}

static void compile(struct story *story, int count)
{
	struct event jit = story__event(story, EVENT_JIT);

	jit.jit.dynamic = true;
	while (count--)
		story__send(story, jit, FROM_GUILTY("System.Linq.Expressions.Compile()"));
}

static void allocating(struct story *story, int64_t second UNUSED)
{
	collect(story, GC_REASON_ALLOC_SMALL, 50 * MIB, (struct pause_event){ 0 });
	burn(story, 900, "memset < " GUILTY);
}

static void inducing(struct story *story, int64_t second UNUSED)
{
	collect(story, GC_REASON_INDUCED, 50 * MIB, (struct pause_event){ 0 });
}

static void churning(struct story *story, int64_t second)
{
	collect(story, GC_REASON_ALLOC_LARGE, (50 + second % 4 * 40) * MIB,
		(struct pause_event){ 0 });
}

static void slow_to_stop(struct story *story, int64_t second UNUSED)
{
	collect(story, GC_REASON_ALLOC_SMALL, 50 * MIB,
		(struct pause_event){ .suspend_ns = 90 * NS_PER_MS, .late_tid = 7 });
}

static void once_a_little_late(struct story *story, int64_t second)
{
	if (second == 5)
		collect(story, GC_REASON_ALLOC_SMALL, 50 * MIB,
			(struct pause_event){ .suspend_ns = 15 * NS_PER_MS, .late_tid = 7 });
}

static void under_a_quota(struct story *story, int64_t second UNUSED)
{
	collect(story, GC_REASON_ALLOC_SMALL, 50 * MIB,
		(struct pause_event){ .throttled_ns = 60 * NS_PER_MS });
	burn(story, 500, GUILTY);
	story->second.counters.cpu_limit_millicores = 500;
	story->second.counters.throttled_ns = story->second.counters.run_queue_ns = NS_PER_SEC / 2;
}

static void pause_beside_a_hog(struct story *story, int64_t waiting_ms)
{
	collect(story, GC_REASON_ALLOC_SMALL, 50 * MIB,
		(struct pause_event){ .suspend_ns = NS_PER_MS,
				      .suspend_cpu_wait_ns = 19 * NS_PER_MS,
				      .cpu_wait_ns = waiting_ms * NS_PER_MS,
				      .neighbour_ns = waiting_ms * NS_PER_MS,
				      .neighbour = "ffmpeg",
				      .neighbour_pid = 9 });
}

static void beside_a_hog(struct story *story, int64_t second UNUSED)
{
	pause_beside_a_hog(story, 70);
}

static void pauses_are_blamed_on_their_cause(void **state UNUSED)
{
	expect_only(
		allocating, FINDING_GC_PRESSURE,
		"10% of the time, for up to 100ms; System.Byte[] is allocated most, by " GUILTY);
	expect_only(inducing, FINDING_INDUCED_GC, "10 times in 10.0s, by " GUILTY);
	expect_only(churning, FINDING_LOH_CHURN, "System.Byte[] by " GUILTY);
	expect_only(slow_to_stop, FINDING_SLOW_SUSPENSION, "thread 7, in " GUILTY);
	expect_nothing(once_a_little_late);
	expect_only(under_a_quota, FINDING_CPU_THROTTLED, "quota of 0.5 cores");
	expect_only(beside_a_hog, FINDING_CPU_STARVED, "ffmpeg (pid 9)");
}

static void wait_for_a_cpu(struct story *story, int64_t ms, const char *neighbour, int64_t its_ms)
{
	struct counters_event *counters = &story->second.counters;

	counters->run_queue_ns = ms * NS_PER_MS;
	counters->host_busy_ns = STORY_CPUS * NS_PER_SEC;
	counters->neighbour = neighbour;
	counters->neighbour_pid = 9;
	counters->neighbour_ns = its_ms * NS_PER_MS;
}

static void starved(struct story *story, int64_t second UNUSED)
{
	wait_for_a_cpu(story, 3000, "ffmpeg", 3000);
}

static void on_a_crowded_host(struct story *story, int64_t second UNUSED)
{
	wait_for_a_cpu(story, 3000, "ffmpeg", 600);
}

static void beside_the_tracer(struct story *story, int64_t second UNUSED)
{
	wait_for_a_cpu(story, 3000, "clrbpf", 3000);
}

static void under_a_load_test(struct story *story, int64_t second UNUSED)
{
	wait_for_a_cpu(story, 3000, "wrk", 3000);
	story->second.counters.neighbour_connected = true;
}

static void starved_and_inducing(struct story *story, int64_t second)
{
	starved(story, second);
	inducing(story, second);
}

static void a_neighbour_is_blamed_last_and_only_with_evidence(void **state UNUSED)
{
	struct thresholds patient = thresholds_default;

	assert_int_equal(expect_only(starved, FINDING_CPU_STARVED, "ffmpeg")->severity,
			 SEVERITY_CRITICAL);
	expect_nothing(on_a_crowded_host);
	assert_non_null(strstr(verdict.notes.items[0], "which no other process explains"));
	expect_nothing(beside_the_tracer);
	expect_nothing(under_a_load_test);
	judge(starved_and_inducing);
	assert_int_equal(verdict.findings.count, 2);
	assert_int_equal(verdict.findings.items[1].kind, FINDING_CPU_STARVED);

	assert_null(thresholds__set(&patient, "starved=400%"));
	judge_with(starved, 10, &patient, triage__interest().subjects);
	assert_int_equal(verdict.findings.count, 0);
	judge_with(beside_a_hog, 10, &patient, triage__interest().subjects);
	assert_int_equal(verdict.findings.count, 0);
}

static void spinning(struct story *story, int64_t second UNUSED)
{
	burn(story, 950, FROM_GUILTY("System.String.IndexOf(Char)"));
}

static void throwing(struct story *story, int64_t second UNUSED)
{
	throw(story, "System.FormatException", 5000);
	burn(story, 950, FROM_GUILTY("System.Runtime.EH.DispatchEx()"));
}

static void compiling(struct story *story, int64_t second UNUSED)
{
	compile(story, 50);
	burn(story, 950, FROM_GUILTY("System.Linq.Expressions.Compile()"));
}

static void a_cause_takes_in_the_cpu_that_it_burns(void **state UNUSED)
{
	const struct finding *storm;

	expect_only(spinning, FINDING_CPU_HOTSPOT, "95% of a core goes to " GUILTY);
	expect_only(compiling, FINDING_JIT_STORM, GUILTY);
	storm = expect_only(
		throwing, FINDING_EXCEPTION_STORM,
		"5,000 exceptions a second, mostly System.FormatException from " GUILTY);
	assert_int_equal(storm->symptoms.count, 1);
	assert_int_equal(storm->symptoms.items->kind, FINDING_CPU_HOTSPOT);
}

static void throwing_past_the_stacks(struct story *story, int64_t second)
{
	struct event bare = story__event(story, EVENT_EXCEPTION);

	bare.exception.type = "System.FormatException";
	for (int i = 0; i < 9; i++)
		story__send(story, bare, NULL);
	throwing(story, second);
}

static void events_without_a_stack_do_not_hide_the_guilty(void **state UNUSED)
{
	expect_only(throwing_past_the_stacks, FINDING_EXCEPTION_STORM, "from " GUILTY);
}

static void two_troubles(struct story *story, int64_t second UNUSED)
{
	throw(story, "System.FormatException", 200);
	burn(story, 950, "Shop.Search.Rank()");
}

/* As under an interpreter, one method is the nearest to all that goes on. */
static void throwing_and_concatenating(struct story *story, int64_t second)
{
	throw(story, "System.FormatException", 200);
	allocating(story, second);
}

static void computing_with_large_results(struct story *story, int64_t second)
{
	churning(story, second);
	burn(story, 500, FROM_GUILTY("System.Text.Json.JsonSerializer.Serialize()"));
	burn(story, 400,
	     "Shop.Cart.Total{lambda#1}(Item) < System.Linq.Enumerable.Any() < " GUILTY);
}

static void serving(struct story *story, int64_t second UNUSED)
{
	burn(story, 900, "__sys_sendmsg < System.Net.Sockets.Socket.Send() < Shop.Server.Reply()");
	burn(story, 500, GUILTY);
}

static void serving_flat_out(struct story *story, int64_t second UNUSED)
{
	story->second.counters.pool_completed = 30000;
	for (int64_t tid = 10; tid < 12; tid++) {
		burn_on(story, tid, 500, "Shop.Store.Set()" WORKER);
		burn_on(story, tid, 400, "Shop.Server.Parse()" WORKER);
	}
}

static void serving_beside_an_endless_loop(struct story *story, int64_t second UNUSED)
{
	story->second.counters.pool_completed = 30000;
	burn_on(story, 10, 500, "Shop.Store.Set()" WORKER);
	burn_on(story, 11, 1000, GUILTY WORKER);
}

static void work_in_a_crowd(struct story *story, enum thread_state state)
{
	struct event thread = story__event(story, EVENT_THREAD);

	thread.tid = 1;
	thread.thread = (struct thread_event){ "thread", state };
	story__send(story, thread, GUILTY);
	burn(story, 200, GUILTY);
	story->second.counters.run_queue_ns = 800 * NS_PER_MS;
}

static void looping_in_a_crowd(struct story *story, int64_t second UNUSED)
{
	work_in_a_crowd(story, THREAD_RUNNING);
}

static void keeping_up_in_a_crowd(struct story *story, int64_t second)
{
	work_in_a_crowd(story, second % 3 ? THREAD_RUNNING : THREAD_SLEEPING);
}

static void what_costs_most_is_the_cause(void **state UNUSED)
{
	const struct finding *hot = expect_only(computing_with_large_results, FINDING_CPU_HOTSPOT,
						"90% of a core goes to " GUILTY);

	assert_int_equal(hot->symptoms.items->kind, FINDING_LOH_CHURN);
	expect_only(looping_in_a_crowd, FINDING_CPU_HOTSPOT, "would take more");
	expect_nothing(keeping_up_in_a_crowd);
	expect_nothing(serving);
	expect_nothing(serving_flat_out);
	expect_only(serving_beside_an_endless_loop, FINDING_CPU_HOTSPOT, GUILTY);
}

static void rethrowing(struct story *story, int64_t failures)
{
	struct event passed_on = story__event(story, EVENT_THROWS);

	throw(story, "System.TimeoutException", failures);
	passed_on.throws = (struct throws_event){ "System.TimeoutException", "Shop.Handle(...)",
						  3 * failures, 3 * failures };
	story__send(story, passed_on, NULL);
	story->second.counters.exception_count += 3 * failures;
}

static void failing_now_and_then(struct story *story, int64_t second UNUSED)
{
	rethrowing(story, 40);
}

static void failing_often(struct story *story, int64_t second UNUSED)
{
	rethrowing(story, 150);
}

static void racing(struct story *story, int64_t second)
{
	struct event thrown = story__event(story, EVENT_EXCEPTION);

	thrown.exception.type = "System.IndexOutOfRangeException";
	story__send(story, thrown,
		    second == 4 ? FROM_GUILTY("System.Collections.Generic.List<T>.Add(T)")
				: "Shop.Search.Rank()");
}

static void failing_gravely_twice(struct story *story, int64_t second)
{
	struct event thrown = story__event(story, EVENT_EXCEPTION);

	thrown.exception.type = "System.InvalidProgramException";
	if (second == 1)
		story__send(story, thrown, GUILTY);
	racing(story, second);
}

static void failures_count_and_rethrows_do_not(void **state UNUSED)
{
	expect_nothing(failing_now_and_then);
	assert_int_equal(expect_only(failing_often, FINDING_EXCEPTION_STORM, "150 exceptions")
				 ->suspects.count,
			 1);
	expect_only(racing, FINDING_GRAVE_EXCEPTION, "IndexOutOfRangeException in " GUILTY);
	assert_int_equal(
		expect_only(failing_gravely_twice, FINDING_GRAVE_EXCEPTION, "IndexOutOfRange")
			->time,
		STORY_START + 4 * NS_PER_SEC);
}

static void unrelated_troubles_stay_apart(void **state UNUSED)
{
	judge(throwing_and_concatenating);
	assert_int_equal(verdict.findings.count, 2);
	assert_int_equal(verdict.findings.items[1].kind, FINDING_GC_PRESSURE);
	judge(two_troubles);
	assert_int_equal(verdict.findings.count, 2);
	assert_int_equal(verdict.findings.items[0].kind, FINDING_EXCEPTION_STORM);
}

static void deadlocked(struct story *story, int64_t second)
{
	sleeps(story, 1, 5, FROM_GUILTY(LOCK_WAIT));
	sleeps(story, 2, 5, "pthread_cond_wait < libcoreclr.so+0x1 < Shop.Stock.Reserve()");
	for (int64_t tid = 10; tid < 12 + second; tid++)
		sleeps(story, tid, 1, LOCK_WAIT " < " GUILTY WORKER);
}

static void deadlocking(struct story *story, int64_t second)
{
	struct event lock = story__event(story, EVENT_LOCK);

	/* Other threads still get other locks in the same method. */
	lock.lock.wait_ns = NS_PER_MS;
	story__send(story, lock, FROM_GUILTY(LOCK_WAIT));
	sleeps(story, 1, MIN(second, 3), FROM_GUILTY(LOCK_WAIT));
}

static void blocking_the_pool(struct story *story, int64_t second)
{
	for (int64_t tid = 10; tid < 14 + second; tid++)
		sleeps(story, tid, 1, TASK_WAIT " < " GUILTY WORKER);
}

static void contending(struct story *story, int64_t second)
{
	struct event lock = story__event(story, EVENT_LOCK);

	lock.lock.wait_ns = story->second.counters.lock_wait_ns = 3 * NS_PER_SEC;
	lock.lock.owner_tid = 1;
	story__send(story, lock, FROM_GUILTY(LOCK_WAIT));
	sleeps(story, 1, second, "nanosleep < Shop.Database.Query() < " GUILTY);
	sleeps(story, 2, 5, FROM_GUILTY(LOCK_WAIT));
}

static void contending_unreported(struct story *story, int64_t second)
{
	sleeps(story, 1, second, "nanosleep < Shop.Database.Query() < " GUILTY);
	sleeps(story, 2, second, FROM_GUILTY("futex < System.Threading.Lock.Enter()"));
}

static void blocked_threads_are_told_apart(void **state UNUSED)
{
	expect_only(deadlocked, FINDING_STALLED,
		    GUILTY " and Shop.Stock.Reserve(): likely a deadlock");
	expect_only(deadlocking, FINDING_STALLED, "a lock for 6.00s or more");
	expect_only(blocking_the_pool, FINDING_THREADPOOL_STARVATION,
		    "Task.Wait(), called by " GUILTY "; the pool grew from 4");
	expect_only(contending, FINDING_LOCK_CONTENTION,
		    GUILTY "; thread 1 held it, and was seen in Shop.Database.Query()");
	expect_only(contending_unreported, FINDING_LOCK_CONTENTION, "thread 1 held it");
}

static void leaking_objects(struct story *story, int64_t second)
{
	collect(story, GC_REASON_ALLOC_SMALL, (50 + second * 20) * MIB, (struct pause_event){ 0 });
}

static void leaking_natively(struct story *story, int64_t second)
{
	story->second.counters.gc_committed_bytes = 10 * MIB;
	story->second.counters.anon_bytes += second * 20 * MIB;
}

static void keep_natively(struct story *story, int64_t kept, int64_t released, const char *stack)
{
	struct event event = story__event(story, EVENT_UNMANAGED);

	event.unmanaged = (struct unmanaged_event){ kept, .released_bytes = released };
	story__send(story, event, stack);
}

static void leaking_beside_a_borrower(struct story *story, int64_t second)
{
	leaking_natively(story, second);
	keep_natively(story, 20 * MIB, 0, FROM_GUILTY("malloc"));
	keep_natively(story, 40 * MIB, second ? 40 * MIB : 0, "memset < Shop.Images.Resize()");
}

static void leaking_unseen(struct story *story, int64_t second)
{
	leaking_natively(story, second);
	keep_natively(story, MIB, 0, "memset < Shop.Images.Resize()");
}

static void filling_with_code(struct story *story, int64_t second UNUSED)
{
	story->second.counters.gc_committed_bytes = 10 * MIB;
	story->second.counters.cgroup_tmpfs_bytes = 400 * MIB;
	story->second.counters.shared_code_bytes = 390 * MIB;
	story->second.counters.cgroup_bytes = 475 * MIB;
	story->second.counters.memory_limit_bytes = 500 * MIB;
}

static void filling_tmpfs(struct story *story, int64_t second UNUSED)
{
	story->second.counters.gc_committed_bytes = 10 * MIB;
	story->second.counters.cgroup_tmpfs_bytes = 400 * MIB;
	story->second.counters.cgroup_bytes = 475 * MIB;
	story->second.counters.memory_limit_bytes = 500 * MIB;
}

static void out_of_memory(struct story *story, int64_t second UNUSED)
{
	throw(story, OUT_OF_MEMORY_EXCEPTION, 500);
}

static void end(struct story *story, int64_t second, struct exit_event exit)
{
	struct event event = story__event(story, EVENT_EXIT);

	event.exit = exit;
	if (second == 9)
		story__send(story, event, GUILTY);
}

static void oom_killed(struct story *story, int64_t second)
{
	leaking_natively(story, second);
	end(story, second, (struct exit_event){ UNKNOWN, SIGKILL, UNKNOWN, .oom_killed = true });
}

static void aborting_for_want_of_memory(struct story *story, int64_t second)
{
	struct event event = story__event(story, EVENT_EXIT);

	out_of_memory(story, second);
	event.exit = (struct exit_event){ UNKNOWN, SIGABRT, UNKNOWN, .aborted = true };
	if (second == 9)
		story__send(story, event, FROM_GUILTY("System.Int32.Parse(String)"));
}

static void memory_is_blamed_on_the_part_that_holds_it(void **state UNUSED)
{
	expect_only(aborting_for_want_of_memory, FINDING_MEMORY_PRESSURE, "thrown in " GUILTY);
	expect_only(leaking_objects, FINDING_MEMORY_PRESSURE,
		    "the GC heap grew steadily, by 180MiB in 9.00s; how much of that is alive");
	expect_only(leaking_natively, FINDING_MEMORY_PRESSURE, "native memory grew");
	expect_only(leaking_beside_a_borrower, FINDING_MEMORY_PRESSURE,
		    "most was first touched by " GUILTY);
	expect_only(leaking_unseen, FINDING_MEMORY_PRESSURE, "which code took it is not known");
	expect_only(filling_with_code, FINDING_MEMORY_PRESSURE,
		    "the largest part is JIT and loader memory");
	expect_only(filling_tmpfs, FINDING_MEMORY_PRESSURE,
		    "95% of its 500MiB limit; the largest part is tmpfs");
	expect_only(out_of_memory, FINDING_MEMORY_PRESSURE, "thrown in " GUILTY);
	expect_only(oom_killed, FINDING_MEMORY_PRESSURE, "want of memory; native memory");
}

static void unhandled(struct story *story, int64_t second)
{
	end(story, second,
	    (struct exit_event){ UNKNOWN, SIGABRT, UNKNOWN, .unhandled = "Oops: \033[2J" });
}

static void killed(struct story *story, int64_t second)
{
	end(story, second, (struct exit_event){ UNKNOWN, SIGKILL, 77, "reaper" });
}

static void giving_up(struct story *story, int64_t second)
{
	end(story, second,
	    (struct exit_event){ 2, UNKNOWN, UNKNOWN,
				 .last_exceptions = "[{\"type\":\"Oops\",\"message\":\"no\"}]" });
}

static void stopped(struct story *story, int64_t second)
{
	end(story, second, (struct exit_event){ 128 + SIGTERM, UNKNOWN, 1, "systemd" });
}

static void overflowing_unseen(struct story *story, int64_t second)
{
	struct event event = story__event(story, EVENT_EXIT);

	event.exit = (struct exit_event){ UNKNOWN, SIGABRT, UNKNOWN, .stack_overflow = true };
	if (second == 9)
		story__send(story, event, "Shop.Log.Write() < [truncated]");
}

static void an_end_is_explained(void **state UNUSED)
{
	assert_null(expect_only(overflowing_unseen, FINDING_CRASH, "overflow; where is not known")
			    ->stack);
	expect_only(unhandled, FINDING_CRASH, "thrown in " GUILTY);
	expect_only(killed, FINDING_CRASH, "SIGKILL from reaper (pid 77)");
	expect_only(giving_up, FINDING_CRASH, "status 2 after catching Oops: no");
	expect_nothing(stopped);
	assert_int_equal(verdict.processes, 1);
	assert_non_null(strstr(verdict.notes.items[0], "by systemd"));
}

static void crash_loop(struct story *story, int64_t second)
{
	static const char *const stacks[] = { NULL, GUILTY, NULL, GUILTY, "Shop.Cart.Empty()" };
	struct event event = story__event(story, EVENT_EXIT);

	if (second >= (int64_t)ARRAY_SIZE(stacks))
		return;
	event.exit = (struct exit_event){ UNKNOWN, SIGABRT, UNKNOWN, .unhandled = "Oops" };
	story__send(story, event, stacks[second]);
	process__unref(story->process);
	story->process = process__new(2 + second, 4243 + second, "shop");
	story->second.process = story->process;
	story__send(story, story__event(story, EVENT_PROCESS), NULL);
}

static void a_crash_whose_place_is_unknown_joins_its_loop(void **state UNUSED)
{
	judge(crash_loop);
	assert_int_equal(verdict.findings.count, 2);
	assert_string_equal(verdict.findings.items[0].summary,
			    "died of an unhandled Oops; thrown in " GUILTY " (4 times)");
	assert_string_equal(verdict.findings.items[1].summary,
			    "died of an unhandled Oops; thrown in Shop.Cart.Empty()");
}

static void idling(struct story *story, int64_t second UNUSED)
{
	for (int64_t tid = 10; tid < 10 + STORY_CPUS; tid++)
		sleeps(story, tid, 5, "poll < Shop.Bus.Consume()" WORKER);
	sleeps(story, 5, 5, "pthread_cond_wait < ObjectNative::WaitTimeout < Shop.Queue.Take()");
	sleeps(story, 1, 5, TASK_WAIT " < Shop.Program.Main(String[])");
	sleeps(story, 2, 5,
	       TASK_WAIT
	       " < Microsoft.AspNetCore.Builder.WebApplication.Run() < Shop.Host.Serve()");
	sleeps(story, 3, 5, "futex < System.Threading.SemaphoreSlim.Wait() < Shop.Queue.Work()");
	sleeps(story, 4, 5, "futex < System.Threading.SemaphoreSlim.Wait() < Shop.Queue.Work()");
}

static void starting(struct story *story, int64_t second)
{
	compile(story, second < 2 ? 200 : 1);
	story->second.counters.gc_committed_bytes = second * 20 * MIB;
	story->second.counters.anon_bytes = (second * 20 + MIN(second, 2) * 40) * MIB;
}

static void health_is_no_finding(void **state UNUSED)
{
	expect_nothing(idling);
	expect_nothing(starting);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		assert_true(verdict.checked[kind]);
}

static void brief_storm(struct story *story, int64_t second)
{
	throw(story, "System.FormatException", second / 20 == 100 ? 500 : 0);
}

static void a_bad_moment_is_not_averaged_away(void **state UNUSED)
{
	judge_with(brief_storm, 3600, NULL, SUBJECT_EXCEPTIONS);
	assert_int_equal(verdict.findings.count, 1);
	assert_in_range(verdict.findings.items->time - STORY_START, 2000 * NS_PER_SEC,
			2020 * NS_PER_SEC);
	assert_false(verdict.checked[FINDING_STALLED]);
}

static void thresholds_can_be_changed(void **state UNUSED)
{
	static const char *const mistakes[] = { "",	      "pause",	   "pause=5",	"nope=1",
						"paused=nan", "paused=5x", "loh-gcs=-1" };
	struct thresholds thresholds = thresholds_default;

	assert_null(thresholds__set(&thresholds, "Hotspot = 96.5%, exceptions=6000/s,loh_gcs=9"));
	assert_int_equal(thresholds.hotspot_share, 965);
	judge_with(throwing, 10, &thresholds, triage__interest().subjects);
	assert_int_equal(verdict.findings.count, 0);
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		assert_non_null(thresholds__set(&thresholds, mistakes[i]));
}

static void kinds_can_be_ignored(void **state UNUSED)
{
	struct thresholds thresholds = thresholds_default;

	assert_false(finding_kinds__parse("crash,slow", &(uint32_t){ 0 }));
	assert_true(finding_kinds__parse("cpu-starved, crash", &thresholds.ignored));
	judge_with(starved_and_inducing, 10, &thresholds, triage__interest().subjects);
	assert_int_equal(verdict.findings.count, 1);
	assert_false(verdict.checked[FINDING_CPU_STARVED] || verdict.checked[FINDING_CRASH]);
}

static void starts_noisily(struct story *story, int64_t second)
{
	story->process->started = STORY_START;
	for (int i = 0; i < 300 && second < 3; i++)
		story__send(story, story__event(story, EVENT_JIT), NULL);
	if (second < 3) {
		starved(story, second);
		allocating(story, second);
		throwing(story, second);
	}
}

static void starts_and_goes_on_throwing(struct story *story, int64_t second)
{
	starts_noisily(story, second);
	throw(story, "System.FormatException", 200);
}

static void start_up_is_no_incident(void **state UNUSED)
{
	expect_nothing(starts_noisily);
	assert_non_null(strstr(verdict.notes.items[0], "was starting until"));
	expect_only(starts_and_goes_on_throwing, FINDING_EXCEPTION_STORM,
		    "200 exceptions a second");
}

static void storm_amid_a_trickle(struct story *story, int64_t second)
{
	throw(story, "System.TimeoutException", 90);
	throw(story, "System.FormatException", second / 4 == 20 ? 1000 : 0);
}

static void a_findings_evidence_is_of_one_period(void **state UNUSED)
{
	const struct finding *storm;

	judge_with(storm_amid_a_trickle, 200, NULL, SUBJECT_EXCEPTIONS);
	storm = verdict.findings.items;
	assert_non_null(strstr(storm->summary, "490 exceptions a second, mostly System.Format"));
	assert_int_equal(storm->suspects.items[0].amount, 4000);
	assert_int_equal(storm->suspects.items[1].amount, 900);
}

static char *printed(void)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	verdict__print(&verdict, out, false);
	verdict__print_json(&verdict, out);
	fclose(out);
	return text;
}

static void a_targets_text_stays_text(void **state UNUSED)
{
	char *text;

	judge(unhandled);
	text = printed();
	assert_non_null(strstr(text, "[2J"));
	assert_null(strchr(text, '\033'));
	free(text);
}

static void no_process_is_not_health(void **state UNUSED)
{
	struct triage *triage = triage__new(NULL);
	char *text;

	verdict__free(&verdict);
	triage__conclude(triage, &verdict);
	text = printed();
	assert_null(strstr(text, "Nothing found"));
	assert_non_null(strstr(text, "\"nothing_observed\""));
	free(text);
	triage__free(triage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pauses_are_blamed_on_their_cause),
		cmocka_unit_test(a_cause_takes_in_the_cpu_that_it_burns),
		cmocka_unit_test(events_without_a_stack_do_not_hide_the_guilty),
		cmocka_unit_test(what_costs_most_is_the_cause),
		cmocka_unit_test(failures_count_and_rethrows_do_not),
		cmocka_unit_test(unrelated_troubles_stay_apart),
		cmocka_unit_test(blocked_threads_are_told_apart),
		cmocka_unit_test(memory_is_blamed_on_the_part_that_holds_it),
		cmocka_unit_test(an_end_is_explained),
		cmocka_unit_test(a_crash_whose_place_is_unknown_joins_its_loop),
		cmocka_unit_test(health_is_no_finding),
		cmocka_unit_test(a_bad_moment_is_not_averaged_away),
		cmocka_unit_test(thresholds_can_be_changed),
		cmocka_unit_test(a_neighbour_is_blamed_last_and_only_with_evidence),
		cmocka_unit_test(kinds_can_be_ignored),
		cmocka_unit_test(start_up_is_no_incident),
		cmocka_unit_test(a_findings_evidence_is_of_one_period),
		cmocka_unit_test(a_targets_text_stays_text),
		cmocka_unit_test(no_process_is_not_health),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
