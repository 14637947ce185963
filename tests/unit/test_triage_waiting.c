#include "tests/unit/expect.h"
#include "tests/unit/story.h"
#include "tests/unit/unit.h"
#include "user/analyze/rules/judge.h"

#define CALLER "Shop.Prices.GetAsync (await 1)"
#define AWAITING "System.Net.Http.HttpClient.SendAsync < " CALLER
#define WORKER " < System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart()"
#define TASK_WAIT "futex < System.Threading.Tasks.Task.Wait() < Shop.Cart.Total()"
#define ALL (triage__interest().subjects | TRIAGE_FOLLOW_UPS)

typedef void (*scene_fn)(struct story *story, int64_t second);

struct run {
	struct triage *triage;
	struct source source;
	uint32_t wanted, ever_wanted;
};

static struct verdict verdict;
static struct run run;

static void focus(struct source *source UNUSED, const struct process *process UNUSED,
		  struct interest extra)
{
	run.wanted = extra.subjects;
	run.ever_wanted |= extra.subjects;
}

static void judge_with(scene_fn scene, int seconds, uint32_t subjects)
{
	static const struct source_ops ops = { .focus = focus };
	struct story story;

	run = (struct run){ triage__new(NULL), { &ops } };
	story__begin(&story, triage__sink(run.triage), subjects);
	for (int second = 0; second < seconds; second++) {
		story.second.counters.pool_completed = 1000;
		story.second.counters.timers = 0;
		scene(&story, second);
		story__tick(&story);
		if (subjects == ALL)
			triage__follow_up(run.triage, &run.source);
	}
	verdict__free(&verdict);
	triage__conclude(run.triage, &verdict);
	triage__free(run.triage);
	story__end(&story);
}

static const struct finding *expect_only(scene_fn scene, enum finding_kind kind, const char *words)
{
	judge_with(scene, 10, ALL);
	return expect__only_finding(&verdict, kind, words);
}

static void expect_nothing(scene_fn scene)
{
	judge_with(scene, 10, ALL);
	expect__no_finding(&verdict);
}

static void calls(struct story *story, struct peer_event figures)
{
	struct event event = story__event(story, EVENT_PEER);

	event.peer = figures;
	event.peer.address = figures.address ?: "10.0.0.7";
	event.peer.port = 80;
	event.peer.interval_ns = NS_PER_SEC;
	event.peer.latency.total_ns = figures.answers * figures.latency.p50_ns;
	story__send(story, event, NULL);
}

static struct peer_event answering(int64_t answers, int64_t ms, int64_t waiting)
{
	return (struct peer_event){ .protocol = PROTOCOL_HTTP1,
				    .answers = answers,
				    .latency.p50_ns = ms * NS_PER_MS,
				    .waiting = waiting,
				    .open = waiting + 1 };
}

static void awaits(struct story *story, int64_t count, struct await_target wait)
{
	struct event event = story__event(story, EVENT_AWAIT);

	event.await = (struct await_event){ count, wait };
	story__send(story, event, AWAITING);
	story__send(story, story__event(story, EVENT_AWAITS), NULL);
}

static void requests(struct story *story, int64_t count, int64_t age_s, struct await_target wait)
{
	struct event event = story__event(story, EVENT_REQUEST);

	event.request = (struct request_event){ "GET", "prices", .age_ns = age_s * NS_PER_SEC,
						.wait = wait };
	story->second.counters.requests_in_flight = count;
	while (count--)
		story__send(story, event, AWAITING);
	story__send(story, story__event(story, EVENT_REQUESTS), NULL);
}

static const struct await_target on_peer = { AWAIT_SOCKET, "data on a socket", "10.0.0.7", 80 };
static const struct await_target on_task = { AWAIT_TASK, "a TaskCompletionSource" };

static void throws(struct story *story, const char *type, int64_t count)
{
	struct event event = story__event(story, EVENT_THROWS);

	event.throws = (struct throws_event){ type, "Shop.Prices.Get()", count };
	story__send(story, event, NULL);
	story->second.counters.exception_count = count;
}

static void slow(struct story *story, int64_t second)
{
	calls(story, answering(8, 7000, 8));
	requests(story, 8, second + 5, on_peer);
}

static void turning_slow(struct story *story, int64_t second)
{
	calls(story, second < 4 ? answering(900, 10, 8) : answering(6, 1500, 8));
}

static void briefly_slow(struct story *story, int64_t second)
{
	calls(story, second < 7 ? answering(900, 10, 8) : answering(6, 1500, 8));
}

static void giving_up(struct story *story)
{
	calls(story, (struct peer_event){ .protocol = PROTOCOL_HTTP1,
					  .given_up = 80,
					  .given_up_ns = 8 * NS_PER_SEC,
					  .connects = 80 });
}

static void timing_out(struct story *story, int64_t second UNUSED)
{
	giving_up(story);
	throws(story, "System.Threading.Tasks.TaskCanceledException", 2000);
	awaits(story, 8, on_peer);
}

static void timing_out_and_misparsing(struct story *story, int64_t second UNUSED)
{
	giving_up(story);
	throws(story, "System.FormatException", 2000);
}

static void a_peer_takes_in_what_follows_from_it(void **state UNUSED)
{
	const struct finding *peer;

	peer = expect_only(slow, FINDING_SLOW_PEER,
			   "takes 7.00s to answer; it is called by " CALLER);
	assert_int_equal(peer->symptoms.items->kind, FINDING_STUCK_AWAITS);
	expect_only(turning_slow, FINDING_SLOW_PEER,
		    "takes 1.50s to answer; which code calls it is not known");
	assert_true(run.wanted & SUBJECT_AWAITS);
	peer = expect_only(timing_out, FINDING_SLOW_PEER,
			   "after 100ms on average; it is called by");
	assert_int_equal(peer->symptoms.items->kind, FINDING_EXCEPTION_STORM);
	judge_with(timing_out_and_misparsing, 10, ALL);
	assert_int_equal(verdict.findings.count, 2);
}

static void polling(struct story *story, int64_t second)
{
	struct peer_event figures = answering(second % 5 == 4, 5000, 1);

	figures.oldest_wait_ns = (second + 1) % 5 * NS_PER_SEC;
	calls(story, figures);
}

static void sending_one_way(struct story *story, int64_t second)
{
	calls(story, (struct peer_event){ .waiting = 3, .oldest_wait_ns = second * NS_PER_SEC });
}

static void falling_back_to_ipv4(struct story *story, int64_t second UNUSED)
{
	struct peer_event figures = answering(500, 1, 1);

	figures.connects = 2;
	calls(story, figures);
	calls(story, (struct peer_event){ "::1", .failed_connects = 2 });
}

static void filling_a_pool(struct story *story, int64_t second)
{
	struct peer_event figures = answering(100, 10, 1);

	figures.connects = second < 2 ? 100 : 0;
	calls(story, figures);
}

static void healthy_peers_are_no_finding(void **state UNUSED)
{
	expect_nothing(briefly_slow);
	expect_nothing(polling);
	expect_nothing(sending_one_way);
	expect_nothing(falling_back_to_ipv4);
	expect_nothing(filling_a_pool);
}

static void parked(struct story *story, int64_t second)
{
	requests(story, 20, 60 + second, on_task);
}

static void long_polls(struct story *story, int64_t second)
{
	parked(story, second);
	story->second.counters.timers = 20;
}

static void long_polls_that_turn_over(struct story *story, int64_t second UNUSED)
{
	requests(story, 20, 30, on_task);
}

static void streaming(struct story *story, int64_t second)
{
	requests(story, 20, 60 + second,
		 (struct await_target){ AWAIT_CHANNEL, "an item in a channel" });
}

static void piling_up(struct story *story, int64_t second)
{
	awaits(story, 5000 + 100 * second, on_task);
}

static void awaiting_bodies(struct story *story, int64_t second)
{
	story->second.counters.open_files = 500 + 2 * second;
	awaits(story, 400 + 2 * second, on_peer);
}

static void wavering(struct story *story, int64_t second)
{
	awaits(story, 5000 + 10 * second + second % 2 * 40, on_task);
}

static void in_a_hub(struct story *story, int64_t second)
{
	struct event event = story__event(story, EVENT_REQUEST);

	event.request = (struct request_event){ "GET", "chat", .age_ns = second * NS_PER_SEC,
						.wait = on_task };
	story__send(story, event, "Microsoft.AspNetCore.Http.Connections.Dispatcher.Run < " CALLER);
	story__send(story, story__event(story, EVENT_REQUESTS), NULL);
}

static void parked_calls_are_told_from_long_polls(void **state UNUSED)
{
	expect_only(parked, FINDING_STUCK_AWAITS,
		    "20 requests of GET prices wait for a TaskCompletionSource, in " CALLER);
	expect_only(piling_up, FINDING_STUCK_AWAITS, "5,900 async calls");
	expect_only(awaiting_bodies, FINDING_STUCK_AWAITS, "418 async calls wait for data");
	expect_nothing(long_polls);
	expect_nothing(long_polls_that_turn_over);
	expect_nothing(streaming);
	expect_nothing(in_a_hub);
	expect_nothing(wavering);
}

static void more_in_flight(struct story *story, int64_t second)
{
	story->second.counters.requests_in_flight = 10 + 20 * second;
}

static void at_a_standstill(struct story *story, int64_t second UNUSED)
{
	story->second.counters.pool_workers = 9;
	story->second.counters.pool_queue = 45;
	story->second.counters.pool_completed = 0;
}

static void counters_alone_give_the_symptom_and_no_blame(void **state UNUSED)
{
	judge_with(more_in_flight, 10, SUBJECT_USAGE);
	assert_null(expect__only_finding(&verdict, FINDING_STUCK_AWAITS,
					 "what they wait for is not known")
			    ->stack);
	judge_with(at_a_standstill, 1, SUBJECT_USAGE);
	assert_null(expect__only_finding(&verdict, FINDING_THREADPOOL_STARVATION, "45 work items")
			    ->stack);
}

static void sleeps(struct story *story, int64_t tid, int64_t switches, const char *stack)
{
	struct event thread = story__event(story, EVENT_THREAD);

	thread.tid = tid;
	thread.thread =
		(struct thread_event){ ".NET TP Worker", THREAD_SLEEPING, .switches = switches };
	story__send(story, thread, stack);
}

static void flat_out(struct story *story, int64_t second)
{
	story->second.counters.requests_in_flight = 30 + second % 2;
	story->second.counters.pool_completed = 50000;
	story->second.counters.cpu_ns = STORY_CPUS * NS_PER_SEC;
	sleeps(story, 1, second, "futex" WORKER);
}

static void hung_from_before(struct story *story, int64_t second UNUSED)
{
	story->second.counters.requests_in_flight = 30;
	story->second.counters.pool_completed = 0;
}

static void never_async(struct story *story, int64_t second UNUSED)
{
	story->second.counters.pool_completed = 0;
	sleeps(story, 1, 1, "read < Shop.Program.Main()");
}

static void gone_quiet(struct story *story, int64_t second)
{
	never_async(story, second);
	sleeps(story, 2, 1, "System.Threading.PortableThreadPool.GateThread.GateThreadStart()");
}

static void only_a_sign_calls_for_a_look(void **state UNUSED)
{
	expect_nothing(flat_out);
	assert_int_equal(run.ever_wanted & SUBJECTS_OF_LOOKS, 0);
	assert_true(run.ever_wanted & SUBJECT_PEERS);
	assert_false(run.wanted & SUBJECT_PEERS);
	expect_nothing(never_async);
	assert_int_equal(run.ever_wanted & SUBJECTS_OF_LOOKS, 0);
	expect_nothing(hung_from_before);
	assert_true(run.wanted & SUBJECT_REQUESTS);
	expect_nothing(gone_quiet);
	assert_true(run.wanted & SUBJECT_AWAITS);
}

static void leaving_a_slow_peer(struct story *story, int64_t second)
{
	flat_out(story, second);
	if (second < 5)
		calls(story, answering(6, 1500, 8));
}

static void a_peer_that_is_gone_calls_for_nothing(void **state UNUSED)
{
	judge_with(leaving_a_slow_peer, 10, ALL);
	assert_true(run.wanted & SUBJECT_PEERS);
	judge_with(leaving_a_slow_peer, 20, ALL);
	assert_int_equal(run.wanted & (SUBJECT_PEERS | SUBJECTS_OF_LOOKS), 0);
}

static void look_at_turns(struct story *story, bool sees_holder)
{
	const struct frame *frame = frame__intern(FRAME_MANAGED, CALLER, "");
	const struct location *line = location__intern(&(struct location){ .calls = TAKES_PERMIT });
	struct event event = story__event(story, EVENT_AWAIT);
	struct stack_builder stack;

	stack.depth = 0;
	stack_builder__add(&stack, frame, line);
	event.stack = stack_builder__intern(&stack);
	event.await = (struct await_event){ 8 - sees_holder, { AWAIT_SEMAPHORE, "a semaphore" } };
	event_sink__send(&story->sink, &event);
	stack__unref(event.stack);
	location__unref(line);
	frame__unref(frame);

	event.await = (struct await_event){ 1, { AWAIT_DELAY, "a delay" } };
	if (sees_holder)
		story__send(story, event, "Shop.Prices.GetAsync (await 2)");
	story__send(story, story__event(story, EVENT_AWAITS), NULL);
}

static void missing_the_holder_once(struct story *story, int64_t second)
{
	look_at_turns(story, second < 9);
}

static void losing_the_permit(struct story *story, int64_t second)
{
	look_at_turns(story, second < 7);
}

static void one_look_without_a_holder_is_no_lost_permit(void **state UNUSED)
{
	expect_nothing(missing_the_holder_once);
	expect_only(losing_the_permit, FINDING_STUCK_AWAITS, "a permit may have been lost");
}

static void caught_up(struct story *story, int64_t second)
{
	for (int64_t tid = 1; tid <= 40; tid++)
		sleeps(story, tid, second,
		       tid <= 20 ? TASK_WAIT WORKER : "Interop.Sys.Wait()" WORKER);
	story->second.counters.cpu_ns = STORY_CPUS * NS_PER_SEC;
}

static void born_of_the_pool(struct story *story, int64_t second UNUSED)
{
	for (int64_t tid = 1; tid <= 8; tid++)
		sleeps(story, tid, 1,
		       "futex < System.Threading.SemaphoreSlim.Wait() < Shop.Queue.Work() < "
		       "clone3");
}

static void logging(struct story *story, int64_t second)
{
	sleeps(story, 1, second,
	       "futex < Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.Enqueue() < "
	       "Shop.Cart.Total()" WORKER);
}

static void the_pool_is_judged_by_its_own_workers(void **state UNUSED)
{
	expect_only(
		caught_up, FINDING_THREADPOOL_STARVATION,
		"20.0 pool workers on average are blocked in System.Threading.Tasks.Task.Wait(), "
		"called by Shop.Cart.Total()");
	expect_only(logging, FINDING_THREADPOOL_STARVATION, "the console logger's full queue");
	expect_nothing(born_of_the_pool);
}

static void burn(struct story *story, int64_t ms, const char *stack)
{
	struct event sample = story__event(story, EVENT_SAMPLE);

	sample.sample = (struct sample_event){ true, ms * NS_PER_MS };
	story->second.counters.cpu_ns += ms * NS_PER_MS;
	story__send(story, sample, stack);
}

static void spinning_for_work(struct story *story, int64_t second UNUSED)
{
	burn(story, 900, "sched_yield < System.Threading.LowLevelLifoSemaphore.Wait()" WORKER);
}

static void spinning_beside_work(struct story *story, int64_t second UNUSED)
{
	burn(story, 600, "System.Threading.LowLevelLifoSemaphore.Wait()" WORKER);
	burn(story, 600, "Shop.Cart.Total()" WORKER);
	burn(story, 600, "Shop.Cart.Tax()" WORKER);
}

static void serving_tiny_requests(struct story *story, int64_t second UNUSED)
{
	story->second.counters.requests_in_flight = 1;
	burn(story, 320, "System.Threading.LowLevelLifoSemaphore.Wait()" WORKER);
	burn(story, 180, "Shop.Cart.Total()" WORKER);
}

static void serving_another_protocol(struct story *story, int64_t second UNUSED)
{
	process__set_text(&story->process->ports, "6379");
	burn(story, 640, "System.Threading.LowLevelLifoSemaphore.Wait()" WORKER);
	burn(story, 360, "Shop.Cart.Total()" WORKER);
}

static void busy_waiting(struct story *story, int64_t second UNUSED)
{
	burn(story, 900, "sched_yield < System.Threading.SpinWait.SpinOnce() < Shop.Feed.Poll()");
}

static void spinning_without_a_cpu(struct story *story, int64_t second)
{
	struct event thread = story__event(story, EVENT_THREAD);

	thread.thread = (struct thread_event){ "feed", THREAD_RUNNING, .switches = second };
	story__send(story, thread, "System.Threading.Thread.SpinWait(Int32) < Shop.Feed.Poll()");
}

static void spinning_is_no_hot_spot(void **state UNUSED)
{
	expect_only(spinning_for_work, FINDING_SPINNING,
		    "90% of a core goes to spinning in the thread");
	expect_only(busy_waiting, FINDING_SPINNING, "spinning in Shop.Feed.Poll()");
	expect_only(spinning_without_a_cpu, FINDING_SPINNING,
		    "without sleeping, in Shop.Feed.Poll()");
	expect_nothing(spinning_beside_work);
	expect_nothing(serving_tiny_requests);
	expect_nothing(serving_another_protocol);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_peer_takes_in_what_follows_from_it),
		cmocka_unit_test(healthy_peers_are_no_finding),
		cmocka_unit_test(parked_calls_are_told_from_long_polls),
		cmocka_unit_test(counters_alone_give_the_symptom_and_no_blame),
		cmocka_unit_test(only_a_sign_calls_for_a_look),
		cmocka_unit_test(a_peer_that_is_gone_calls_for_nothing),
		cmocka_unit_test(one_look_without_a_holder_is_no_lost_permit),
		cmocka_unit_test(the_pool_is_judged_by_its_own_workers),
		cmocka_unit_test(spinning_is_no_hot_spot),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
