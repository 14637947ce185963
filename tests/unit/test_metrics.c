#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/recordings.h"
#include "tests/unit/story.h"
#include "tests/unit/unit.h"
#include "user/serve/exposition.h"
#include "user/serve/metrics.h"

#define SHOP "app=\"shop\",pid=\"4242\""
#define LINGER_NS (300 * NS_PER_SEC)
#define MAX_PROCESSES 3

static struct metrics *metrics;
static struct story story;
static char *page;

static void handle(void *context, const struct event *event)
{
	metrics__handle(context, event);
}

static int begin(void **state UNUSED)
{
	metrics = metrics__new(&(struct metrics_options){ LINGER_NS, MAX_PROCESSES });
	story__begin(&story, (struct event_sink){ handle, metrics }, SUBJECT_GC | SUBJECT_PAUSES);
	return 0;
}

static int end(void **state UNUSED)
{
	story__end(&story);
	metrics__free(metrics);
	free(page);
	page = NULL;
	return 0;
}

static size_t occurrences(const char *text)
{
	size_t size;
	FILE *out;

	free(page);
	out = open_memstream(&page, &size);
	metrics__tick(metrics, story.now);
	metrics__write(metrics, out);
	fclose(out);
	return recordings__count(page, text);
}

#define assert_line(line) assert_int_equal(occurrences("\n" line "\n"), 1)
#define assert_absent(text) assert_int_equal(occurrences(text), 0)

static void throw(const char *type, int64_t count)
{
	struct event event = story__event(&story, EVENT_THROWS);

	event.throws.type = type;
	event.throws.count = count;
	story__send(&story, event, NULL);
	story.second.counters.exception_count += count;
}

static void die(int signal)
{
	struct event event = story__event(&story, EVENT_EXIT);

	event.exit.signal = signal;
	story__send(&story, event, NULL);
}

static void become(int64_t pid, const char *name)
{
	uint32_t id = story.process->id + 1;

	process__unref(story.process);
	story.process = process__new(id, pid, name);
	story.second.process = story.process;
	story__send(&story, story__event(&story, EVENT_PROCESS), NULL);
}

static void totals_come_from_counters_and_not_from_single_events(void **state UNUSED)
{
	story__send(&story, story__event(&story, EVENT_EXCEPTION), NULL);
	for (int second = 0; second < 2; second++) {
		story.second.counters.gc_count[0] = 5;
		story.second.counters.gc_count[2] = 1;
		story.second.counters.gc_pause_ns = 750 * NS_PER_MS + 1;
		story.second.counters.rss_bytes = 1000 + second;
		throw("Shop.Late", 7);
		story.second.counters.exception_count += 2;
		story__tick(&story);
	}
	assert_line("dotnet_gc_collections_total{" SHOP ",gc_heap_generation=\"gen0\"} 10");
	assert_line("dotnet_gc_collections_total{" SHOP ",gc_heap_generation=\"gen2\"} 2");
	assert_line("dotnet_gc_pause_time_seconds_total{" SHOP "} 1.500000002");
	assert_line("dotnet_exceptions_total{" SHOP ",error_type=\"Shop.Late\"} 14");
	assert_line("dotnet_exceptions_total{" SHOP ",error_type=\"_OTHER\"} 4");
	assert_line("dotnet_process_memory_working_set_bytes{" SHOP "} 1001");
}

static void what_is_not_known_has_no_series(void **state UNUSED)
{
	story.second.counters.jit_count = story.second.counters.jit_ns = UNKNOWN;
	story.second.counters.lock_count = story.second.counters.lock_wait_ns = UNKNOWN;
	story__tick(&story);
	assert_absent("dotnet_jit_compiled_methods_total{");
	assert_absent("dotnet_monitor_lock_wait_duration_seconds_count{");
	assert_absent("dotnet_gc_last_collection_heap_size_bytes{");
	assert_absent("gc_heap\"");
	assert_line("dotnet_gc_pause_cause_seconds_total{" SHOP ",cause=\"throttled\"} 0");
}

static void a_background_gc_is_two_pauses(void **state UNUSED)
{
	struct event event = story__event(&story, EVENT_GC);

	event.gc.pause_ns = 301 * NS_PER_MS;
	event.gc.second_pause_ns = 300 * NS_PER_MS;
	event.gc.size_bytes[0] = event.gc.heap_after_bytes = 20 << 20;
	story__send(&story, event, NULL);
	story__tick(&story);
	assert_line("dotnet_gc_pause_duration_seconds_bucket{" SHOP ",le=\"0.0005\"} 0");
	assert_line("dotnet_gc_pause_duration_seconds_bucket{" SHOP ",le=\"0.001\"} 1");
	assert_line("dotnet_gc_pause_duration_seconds_bucket{" SHOP ",le=\"0.2\"} 1");
	assert_line("dotnet_gc_pause_duration_seconds_bucket{" SHOP ",le=\"+Inf\"} 2");
	assert_line("dotnet_gc_pause_duration_seconds_sum{" SHOP "} 0.301000000");
	assert_line("dotnet_process_memory_bytes{" SHOP ",kind=\"gc_heap\"} 20971520");
	assert_line("dotnet_process_memory_bytes{" SHOP ",kind=\"other_anon\"} 41943040");
}

static void exception_types_are_bounded_and_still_add_up(void **state UNUSED)
{
	for (int i = 0; i < LABEL_COUNT_LIMIT + 25; i++) {
		char type[16];

		snprintf(type, sizeof(type), "Type%d", i);
		throw(type, 2);
	}
	story__tick(&story);
	assert_int_equal(occurrences("error_type="), LABEL_COUNT_LIMIT + 1);
	assert_line("dotnet_exceptions_total{" SHOP ",error_type=\"_OTHER\"} 50");
}

static void text_from_a_target_stays_inside_its_label(void **state UNUSED)
{
	char long_type[2 * LABEL_VALUE_LIMIT] = "";

	throw("a\"} 1\nb\\\xff", 1);
	memset(long_type, 'x', sizeof(long_type) - 2);
	throw(long_type, 1);
	long_type[sizeof(long_type) - 2] = 'y';
	throw(long_type, 1);
	assert_line("dotnet_exceptions_total{" SHOP
		    ",error_type=\"a\\\"} 1\\\\nb\\\\\xef\xbf\xbd\"} 1");
	assert_int_equal(occurrences("error_type=\"xxx"), 1);
}

static void counters_outlive_their_process_by_five_minutes(void **state UNUSED)
{
	story__tick(&story);
	assert_line("dotnet_process_exits_total{app=\"shop\",reason=\"signal\"} 0");
	die(SIGSEGV);
	story.now += LINGER_NS - NS_PER_SEC;
	assert_line("dotnet_gc_pause_time_seconds_total{" SHOP "} 0");
	assert_line("dotnet_process_exits_total{app=\"shop\",reason=\"signal\"} 1");
	assert_absent("dotnet_process_memory_working_set_bytes{");
	story.now += 2 * NS_PER_SEC;
	assert_absent("shop");
}

static void a_reused_pid_is_not_listed_twice(void **state UNUSED)
{
	story__tick(&story);
	die(SIGTERM);
	become(4242, "shop");
	story__tick(&story);
	assert_int_equal(occurrences("dotnet_gc_pause_time_seconds_total{"), 1);
	assert_line("dotnet_process_exits_total{app=\"shop\",reason=\"terminated\"} 1");
}

static void the_living_come_before_the_dead(void **state UNUSED)
{
	story__tick(&story);
	die(SIGKILL);
	for (int pid = 1; pid <= MAX_PROCESSES + 1; pid++) {
		become(pid, "cart");
		story__tick(&story);
	}
	assert_absent(SHOP);
	assert_int_equal(occurrences("dotnet_process_info{"), MAX_PROCESSES);
	assert_line("clrbpf_unlisted_processes_total 1");
}

static void losses_are_counted_even_when_their_size_is_unknown(void **state UNUSED)
{
	struct event event = story__event(&story, EVENT_LOST);

	event.lost.what = "gc";
	story__send(&story, event, NULL);
	event.lost.count = 12;
	story__send(&story, event, NULL);
	assert_line("clrbpf_gaps_total{what=\"gc\"} 2");
	assert_line("clrbpf_lost_events_total{what=\"gc\"} 12");
}

static void peers_are_bounded_and_their_connections_are_a_level(void **state UNUSED)
{
	struct event event = story__event(&story, EVENT_PEER);

	event.peer.address = "::1";
	event.peer.connects = event.peer.open = 1;
	event.peer.latency = (struct latency){ 3 * NS_PER_MS, .histogram = "[[1500000,2]]" };
	for (int second = 0; second < 2; second++) {
		for (event.peer.port = 1; event.peer.port <= LABEL_COUNT_LIMIT + 7;
		     event.peer.port++)
			story__send(&story, event, NULL);
		story__tick(&story);
	}
	assert_int_equal(occurrences("\ndotnet_peer_connects_total{"), LABEL_COUNT_LIMIT + 1);
	assert_line("dotnet_peer_connects_total{" SHOP ",peer=\"_OTHER\"} 14");
	assert_line("dotnet_peer_open_connections{" SHOP ",peer=\"_OTHER\"} 7");
	assert_line("dotnet_peer_answer_duration_seconds_bucket{" SHOP
		    ",peer=\"[::1]:1\",le=\"0.005\"} 4");
	assert_absent("\ndotnet_peer_resets_total{");

	story__tick(&story);
	assert_line("dotnet_peer_open_connections{" SHOP ",peer=\"[::1]:1\"} 0");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(totals_come_from_counters_and_not_from_single_events),
		TEST(what_is_not_known_has_no_series),
		TEST(a_background_gc_is_two_pauses),
		TEST(exception_types_are_bounded_and_still_add_up),
		TEST(peers_are_bounded_and_their_connections_are_a_level),
		TEST(text_from_a_target_stays_inside_its_label),
		TEST(counters_outlive_their_process_by_five_minutes),
		TEST(a_reused_pid_is_not_listed_twice),
		TEST(the_living_come_before_the_dead),
		TEST(losses_are_counted_even_when_their_size_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
