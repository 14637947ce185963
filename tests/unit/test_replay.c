/* Replay narrows a recording as the options of a live run would have. */
#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"

#define HELD (SUBJECT_GC | SUBJECT_EXCEPTIONS | SUBJECT_CPU)
#define SECONDS 10
#define AT(ms) (RECORDING_START + (ms)*NS_PER_MS)

static const char *path;

/* Four GCs, and four throws of each of two types, of which the kernel counted 100. */
static void record_second(struct recorder *recorder, const struct process *process, int64_t second,
			  const struct stack *stack)
{
	static const char *const types[] = { "Shop.LateException", "System.IOException" };
	struct event event;

	for (int64_t i = 0; i < 4; i++) {
		event = event__make(EVENT_GC, AT(second * 1000 + i * 250 + 100), process);
		event.gc.generation = 0;
		event.gc.reason = i ? GC_REASON_ALLOC_SMALL : GC_REASON_INDUCED;
		event.gc.pause_ns = NS_PER_MS;
		event.stack = stack;
		recordings__add(recorder, &event);
		for (size_t type = 0; type < ARRAY_SIZE(types); type++) {
			event = event__make(EVENT_EXCEPTION, event.time, process);
			event.exception.type = types[type];
			event.exception.message = "secret";
			recordings__add(recorder, &event);
		}
	}
	for (size_t type = 0; type < ARRAY_SIZE(types); type++) {
		event = event__make(EVENT_THROWS, AT(second * 1000), process);
		event.throws = (struct throws_event){ .type = types[type], .count = 100 };
		recordings__add(recorder, &event);
	}
	event = event__make(EVENT_COUNTERS, AT(second * 1000), process);
	event.counters.interval_ns = event.counters.cpu_ns = NS_PER_SEC;
	event.counters.gc_count[0] = 4;
	event.counters.exception_count = 200;
	recordings__add(recorder, &event);
}

/* "shop" runs throughout, and "job" from the third second to the fourth. */
static int record(void **state UNUSED)
{
	const struct frame *frame = frame__intern(FRAME_MANAGED, "Shop.Main()", "Shop");
	const struct stack *stack = stack__intern(&frame, 1);
	struct process *shop = process__new(1, 10, "shop"), *job = process__new(2, 20, "job");
	struct recorder_options options = { path = recordings__path() };
	struct recorder *recorder = recordings__begin(&options, (struct interest){ HELD, HELD });
	struct event event = event__make(EVENT_PROCESS, AT(0), shop);

	recordings__add(recorder, &event);
	for (int64_t second = 0; second < SECONDS; second++) {
		if (second == 2) {
			event = event__make(EVENT_PROCESS, AT(2000), job);
			recordings__add(recorder, &event);
		} else if (second == 3) {
			event = event__make(EVENT_RUNTIME, AT(1999), shop);
			event.runtime.fields = "{\"ExceptionMessage\":\"\\\"secret\",\"n\":1}";
			recordings__add(recorder, &event);
			event = event__make(EVENT_EXIT, AT(3000), job);
			event.exit.unhandled = "Job.Failure: secret";
			event.exit.last_exceptions = "[{\"message\":\"secret\"}]";
			recordings__add(recorder, &event);
		}
		record_second(recorder, shop, second, stack);
	}
	recorder__close(recorder, AT(SECONDS * 1000LL), NULL);
	process__unref(shop);
	process__unref(job);
	stack__unref(stack);
	frame__unref(frame);
	return setenv("TZ", "XXX-2", true);
}

static const char *replay(struct replay_options options)
{
	options.path = path;
	return recordings__replay(&options);
}

static const char *replay_range(const char *from, const char *to)
{
	struct replay_options options = { 0 };

	assert_int_equal(from ? moment__parse(&options.from, from) : 0, 0);
	assert_int_equal(to ? moment__parse(&options.to, to) : 0, 0);
	return replay(options);
}

static int64_t sum(const char *lines, const char *key)
{
	int64_t total = 0;

	for (const char *at = lines; (at = strstr(at, key)); at++)
		total += strtoll(at + strlen(key), NULL, 10);
	return total;
}

static void sends_only_what_was_asked_for(void **state UNUSED)
{
	const char *lines = replay((struct replay_options){ .interest = { SUBJECT_GC } });

	assert_int_equal(recordings__count(lines, "\"event\":\"gc\""), 40);
	assert_null(strstr(lines, "LateException"));
	assert_null(strstr(lines, "Shop.Main"));

	lines = replay((struct replay_options){ .interest = { SUBJECT_GC, SUBJECT_INDUCED_GC } });
	assert_int_equal(recordings__count(lines, "Shop.Main"), 10);
	assert_string_equal(recordings__log(), "");
}

static void says_what_was_not_recorded(void **state UNUSED)
{
	assert_null(
		replay((struct replay_options){ .interest = { SUBJECT_ALLOC | SUBJECT_USAGE } }));
	assert_non_null(strstr(recordings__log(), "without alloc; it holds gc,exceptions,cpu"));

	assert_non_null(
		strstr(replay((struct replay_options){ .interest = { SUBJECT_GC | SUBJECT_JIT } }),
		       "\"what\":\"jit\""));
	assert_non_null(strstr(recordings__log(), "without jit"));
}

static void selects_processes(void **state UNUSED)
{
	struct selector selector = { 0 };
	const char *lines;

	selector__add(&selector, SELECT_NAME, "j*");
	lines = replay((struct replay_options){ .selector = &selector });
	assert_int_equal(recordings__count(lines, "\"process\":\"job\""), 2);
	assert_null(strstr(lines, "shop"));

	selector__add(&selector, SELECT_PID, "10");
	assert_null(strstr(replay((struct replay_options){ .selector = &selector }), "\"pid\""));
	assert_non_null(strstr(recordings__log(), "no process"));
	selector__free(&selector);
}

static void filters_exceptions(void **state UNUSED)
{
	const char *lines = replay((struct replay_options){ .exception_type = "Shop.*" });

	assert_null(strstr(lines, "IOException"));
	assert_int_equal(sum(lines, "\"exception_count\":"), 1000);

	lines = replay((struct replay_options){ .no_messages = true });
	assert_null(strstr(lines, "secret"));
	assert_non_null(strstr(lines, "Job.Failure"));
	assert_non_null(strstr(lines, "{\"ExceptionMessage\":null,\"n\":1}"));
}

static void totals_follow_the_range(void **state UNUSED)
{
	const char *lines = replay_range("4.5s", "6.25");

	assert_int_equal(recordings__count(lines, "\"event\":\"gc\""), 7);
	assert_int_equal(sum(lines, "\"gen0_count\":"), 7);
	/* The kernel's count for the whole second, and the lines of the two parts. */
	assert_int_equal(sum(lines, "\"exception_count\":"), 200 + 6);
	assert_int_equal(sum(lines, "\"count\":"), 200 + 6);
	assert_int_equal(sum(lines, "\"interval_ms\":"), 1750);
	assert_int_equal(sum(lines, "\"cpu_ms\":"), 1750);
}

static void range_holds_the_processes_alive_in_it(void **state UNUSED)
{
	assert_null(strstr(replay_range("4", NULL), "job"));
	assert_null(strstr(replay_range(NULL, "1.5"), "job"));
	assert_int_equal(recordings__count(replay_range("2.5", "2.6"), "\"event\":\"process\""), 2);
	assert_int_equal(recordings__count(replay_range("2.5", "3.5"), "\"event\":\"exit\""), 1);
}

static void times_can_be_written_many_ways(void **state UNUSED)
{
	static const char *const same[] = {
		"7500ms",
		"+7.5",
		"-2.5s",
		"02:00:07.5",
		"00:00:07,500 UTC",
		"2026-01-01T00:00:07.500000Z",
		"2026-01-01 02:00:07.5",
		"2025-12-31T19:00:07.5-05:00",
		"2026/01/01 02:00:07.5",
		"2:00:07.5 AM",
		"12:00:07.5am Z",
		"00:00:07.5",
		"+00:00:07.5",
		"-00:00:02.5",
		"00:00:00:07.5",
		"7.5 seconds",
	};
	static const char *const wrong[] = { "",
					     "soon",
					     "25:00",
					     "1:2:3:4",
					     "9999-01-01T00:00",
					     "2026-02-30T00:00:00Z",
					     "2026-02-29",
					     "2026-04-31 10:00",
					     "01/02/2026",
					     "13:00 PM",
					     "25:00:00",
					     "+1:30" };
	struct moment moment;

	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		assert_non_null(strstr(replay_range(same[i], NULL),
				       "\"host\",\"time\":\"2026-01-01T00:00:07.500000Z\""));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_not_equal(moment__parse(&moment, wrong[i]), 0);
}

static void a_bound_is_never_ignored_in_silence(void **state UNUSED)
{
	assert_int_equal(recordings__count(replay_range(NULL, "00:00:02"), "\"event\":\"gc\""), 8);
	assert_non_null(strstr(recordings__log(), "--to is taken as 2.00s after the start"));
	assert_non_null(replay_range("00:00:30", "2026-01-02"));
	assert_non_null(strstr(recordings__log(), "--from cuts nothing off: it is too early"));
	assert_non_null(strstr(recordings__log(), "--to cuts nothing off: it is too late"));
	assert_non_null(replay_range("02:00:00", "10s"));
	assert_string_equal(recordings__log(), "");
}

static void lists_select_each_of_their_items(void **state UNUSED)
{
	static const char *const both[] = { "LateException,IOException", "Shop.*, system.io*",
					    "*Late*|*IO*", "LateException;IOException;" };
	struct selector selector = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(both); i++)
		assert_int_equal(sum(replay((struct replay_options){ .exception_type = both[i] }),
				     "\"exception_count\":"),
				 2000);
	assert_true(exception_type__matches("A,Map<K, V>,B[,]", "Shop.Map<K, V>"));
	assert_true(exception_type__matches("A,Map<K, V>,B[,]", "B[,]"));
	assert_false(exception_type__matches("Map<K,*>", "List<V>"));

	selector__add(&selector, SELECT_NAME, "job.dll, sh*");
	assert_int_equal(recordings__count(replay((struct replay_options){ .selector = &selector }),
					   "\"event\":\"process\""),
			 2);
	selector__free(&selector);
}

static void empty_range_is_refused(void **state UNUSED)
{
	assert_null(replay_range("5", "4"));
	assert_null(replay_range("1m", NULL));
	assert_non_null(strstr(recordings__log(), "runs for 10"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sends_only_what_was_asked_for),
		cmocka_unit_test(says_what_was_not_recorded),
		cmocka_unit_test(selects_processes),
		cmocka_unit_test(filters_exceptions),
		cmocka_unit_test(totals_follow_the_range),
		cmocka_unit_test(range_holds_the_processes_alive_in_it),
		cmocka_unit_test(times_can_be_written_many_ways),
		cmocka_unit_test(a_bound_is_never_ignored_in_silence),
		cmocka_unit_test(lists_select_each_of_their_items),
		cmocka_unit_test(empty_range_is_refused),
	};

	return cmocka_run_group_tests(tests, record, NULL);
}
