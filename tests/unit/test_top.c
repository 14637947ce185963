/* The screens of top, drawn from made-up events and read back as text. */
#include <locale.h>

#include "base/text.h"
#include "tests/unit/story.h"
#include "tests/unit/unit.h"
#include "user/tui/process_table.h"
#include "user/tui/ui.h"

struct rig {
	struct story story;
	struct board *board;
	struct ui ui;
	struct canvas canvas;
	char *text;
};

static void handle(void *context, const struct event *event)
{
	board__handle(context, event);
}

static int set_up(void **state)
{
	struct rig *rig = xcalloc(1, sizeof(*rig));

	rig->board = board__new(RATE_WINDOW_NS);
	story__begin(&rig->story, (struct event_sink){ handle, rig->board }, UINT16_MAX);
	ui__init(&rig->ui, rig->board, process_layout.sort);
	*state = rig;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	ui__free(&rig->ui);
	board__free(rig->board);
	story__end(&rig->story);
	canvas__free(&rig->canvas);
	free(rig->text);
	free(rig);
	return 0;
}

/* The screen, with each run of spaces as one. */
static const char *draw(struct rig *rig, int width, int height)
{
	size_t size, kept = 0;
	FILE *out;

	free(rig->text);
	out = open_memstream(&rig->text, &size);
	board__advance(rig->board, rig->story.now);
	canvas__reset(&rig->canvas, width, height);
	ui__draw(&rig->ui, &rig->canvas);
	canvas__print(&rig->canvas, out);
	fclose(out);
	for (size_t i = 0; i <= size; i++)
		if (rig->text[i] != ' ' || rig->text[i + 1] != ' ')
			rig->text[kept++] = rig->text[i];
	return rig->text;
}

static void press(struct rig *rig, const char *keys)
{
	for (; *keys; keys++) {
		draw(rig, 80, 24);
		ui__press(&rig->ui, *keys);
	}
}

static void expect(struct rig *rig, bool is_shown, const char *part)
{
	if ((strstr(draw(rig, 80, 24), part) != NULL) != is_shown)
		fail_msg("'%s' should%s be in\n%s", part, is_shown ? "" : " not", rig->text);
}

static double figure(const struct rig *rig, enum figure which)
{
	return board__figure(rig->board, board__find(rig->board, 1), which);
}

/* Another process, which has used @cpu_percent in the second that is under way. */
static void add_process(struct rig *rig, uint32_t id, const char *name, int cpu_percent)
{
	struct process *process = process__new(id, 100 + id, name);
	struct event event = event__make(EVENT_COUNTERS, rig->story.now, process);

	event.counters.interval_ns = NS_PER_SEC;
	event.counters.cpu_ns = cpu_percent * NS_PER_SEC / 100;
	board__handle(rig->board, &event);
	process__unref(process);
}

static void collect(struct rig *rig, int64_t index, int64_t pause_ns)
{
	struct event event = story__event(&rig->story, EVENT_GC);

	event.gc.index = index;
	event.gc.pause_ns = pause_ns;
	event.gc.heap_after_bytes = 3 << 20;
	/* 8 MiB in a second, of which the pause is a part. */
	event.gc.allocated_bytes = 8 << 20;
	event.gc.allocation_rate = (8 << 20) * NS_PER_SEC / MAX(NS_PER_SEC - pause_ns, 1);
	rig->story.second.counters.gc_pause_ns += pause_ns;
	story__send(&rig->story, event, NULL);
}

static void throw_some(struct rig *rig, const char *type, const char *message, int64_t count)
{
	struct event one = story__event(&rig->story, EVENT_EXCEPTION);
	struct event all = story__event(&rig->story, EVENT_THROWS);

	one.exception.type = all.throws.type = type;
	one.exception.site = all.throws.site = "Shop.Pay()";
	one.exception.message = message;
	rig->story.second.counters.exception_count += all.throws.count = count;
	story__send(&rig->story, one, "Shop.Pay() < Shop.Main()");
	story__send(&rig->story, all, NULL);
}

static void sample(struct rig *rig, const char *stack)
{
	struct event event = story__event(&rig->story, EVENT_SAMPLE);

	event.sample.on_cpu = true;
	story__send(&rig->story, event, stack);
}

static void see_thread(struct rig *rig, int64_t tid, const char *name, int64_t cpu_ns)
{
	struct event event = story__event(&rig->story, EVENT_THREAD);

	event.tid = tid;
	event.thread.name = name;
	event.thread.cpu_ns = cpu_ns;
	story__send(&rig->story, event, "futex < Shop.Wait()");
}

static void test_numbers(void **state UNUSED)
{
	static const struct {
		double number;
		enum unit unit;
		const char *text;
	} cases[] = {
		{ UNKNOWN, UNIT_RATE, "-" },	    { 0, UNIT_RATE, "0" },
		{ 0.01, UNIT_PERCENT, "<0.1" },	    { 9.96, UNIT_PERCENT, "10" },
		{ 12345, UNIT_RATE, "12.3k" },	    { 4194304, UNIT_ID, "4194304" },
		{ 1023, UNIT_BYTES, "1.00K" },	    { 3 << 29, UNIT_BYTES, "1.50G" },
		{ 999.7e6, UNIT_DURATION, "1.0s" }, { 4e14, UNIT_DURATION, "4.6d" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(format__number(cases[i].number, cases[i].unit).text,
				    cases[i].text);
}

static const struct trouble *trouble(const struct rig *rig)
{
	return &board__find(rig->board, 1)->trouble;
}

static void test_trouble_is_what_triage_finds_and_ends_with_it(void **state)
{
	struct rig *rig = *state;
	int64_t threshold = thresholds_default.exception_rate;

	throw_some(rig, "Shop.Late", NULL, threshold - 1);
	story__tick(&rig->story);
	assert_int_equal(trouble(rig)->worst, TROUBLE_NONE);
	throw_some(rig, "Shop.Late", NULL, threshold + 1);
	story__tick(&rig->story);
	assert_int_equal(trouble(rig)->worst, TROUBLE_WARNING);
	assert_string_equal(trouble(rig)->words, "exceptions");
	expect(rig, true, "100 exceptions a second, mostly Shop.Late from Shop.Pay()");

	collect(rig, 1, NS_PER_SEC);
	throw_some(rig, "Shop.Late", NULL, threshold);
	story__tick(&rig->story);
	assert_int_equal(trouble(rig)->worst, TROUBLE_ALARM);
	assert_string_equal(trouble(rig)->words, "gc,exceptions");
	for (int i = 0; i < 7; i++)
		story__tick(&rig->story);
	assert_null(trouble(rig)->words);
}

static void run_pool(struct rig *rig, int64_t workers, int64_t queue, int64_t busy_cores)
{
	rig->story.second.counters.pool_workers = workers;
	rig->story.second.counters.pool_queue = queue;
	rig->story.second.counters.cpu_ns = busy_cores * NS_PER_SEC;
	story__tick(&rig->story);
}

static void test_a_starved_pool_shows_without_thread_snapshots(void **state)
{
	struct rig *rig = *state;
	int64_t workers = STORY_CPUS;

	for (int i = 0; i < 4; i++)
		run_pool(rig, workers++, 0, 0);
	for (int i = 0; i < 4; i++)
		run_pool(rig, workers++, 500, STORY_CPUS);
	for (int i = 0; i < 2; i++)
		run_pool(rig, workers++, 500, 0);
	assert_null(trouble(rig)->words);
	run_pool(rig, workers, 500, 0);
	assert_string_equal(trouble(rig)->words, "pool");
	expect(rig, true, "500 work items wait for the pool");
}

static void test_heap_and_allocation_need_no_collection(void **state)
{
	struct rig *rig = *state;

	for (int i = 1; i <= 2; i++) {
		rig->story.second.counters.heap_bytes = i * 5000;
		rig->story.second.counters.allocated_bytes = i * 1000;
		story__tick(&rig->story);
		assert_int_equal(figure(rig, FIGURE_HEAP), i * 5000);
		collect(rig, i, NS_PER_MS);
	}
	assert_float_equal(figure(rig, FIGURE_ALLOCATION), 1500, 0.001);
}

static void test_collections_of_no_known_generation_count(void **state)
{
	struct rig *rig = *state;
	struct counters_event *counters = &rig->story.second.counters;

	for (int i = 0; i < 2; i++) {
		memset(counters->gc_count, 0, sizeof(counters->gc_count));
		counters->gc_unclassified = 6 * i;
		story__tick(&rig->story);
	}
	assert_float_equal(figure(rig, FIGURE_GCS), 3, 0.001);
	assert_true(figure(rig, FIGURE_GEN0) < 0 && figure(rig, FIGURE_GEN2) < 0);
}

static void test_unknown_is_not_zero(void **state)
{
	struct rig *rig = *state;

	expect(rig, true, "4242 shop - - - - - -");
	story__tick(&rig->story);
	assert_true(figure(rig, FIGURE_EXCEPTIONS) == 0);
	assert_true(figure(rig, FIGURE_HEAP) < 0 && figure(rig, FIGURE_ALLOCATION) < 0);
	assert_true(figure(rig, FIGURE_GCS) < 0 && figure(rig, FIGURE_MEMORY_SHARE) < 0);
}

static void test_figures_age(void **state)
{
	struct rig *rig = *state;

	story__tick(&rig->story);
	collect(rig, 1, 300 * NS_PER_MS);
	story__tick(&rig->story);
	story__tick(&rig->story);
	assert_float_equal(figure(rig, FIGURE_PAUSED), 10, 0.001);
	assert_in_range(figure(rig, FIGURE_ALLOCATION), (8 << 20) - 2, (8 << 20) + 2);
	expect(rig, true, "paused for GC 10% of the time, for up to 300ms");

	for (int i = 0; i < 58; i++)
		story__tick(&rig->story);
	assert_true(figure(rig, FIGURE_PAUSED) == 0 && figure(rig, FIGURE_ALLOCATION) < 0);
	assert_int_equal(figure(rig, FIGURE_LONGEST_PAUSE), 300 * NS_PER_MS);
	story__tick(&rig->story);
	expect(rig, true, "nothing found in the last few seconds");
}

static void test_sort_and_filter(void **state)
{
	struct rig *rig = *state;

	add_process(rig, 2, "busy", 80);
	add_process(rig, 3, "calm", 5);
	throw_some(rig, "E", NULL, 5000);
	story__tick(&rig->story);
	expect(rig, true, "─ shop (4242)");
	expect(rig, true, "3 processes, 1 in trouble");
	press(rig, "P");
	expect(rig, true, "─ busy (102)");
	press(rig, "Er"); /* the others are unknown, and stay last */
	expect(rig, true, "─ shop (4242)");
	press(rig, "/ALx\177\n");
	expect(rig, true, "─ calm (103)");
	expect(rig, false, "busy");
	press(rig, "/z\n");
	expect(rig, true, "Nothing matches the filter");
	press(rig, "\033");
	expect(rig, true, "busy");
}

static void test_selection_follows_its_process(void **state)
{
	struct rig *rig = *state;

	add_process(rig, 2, "first", 80);
	add_process(rig, 3, "second", 5);
	press(rig, "j");
	expect(rig, true, "─ second");
	add_process(rig, 4, "newcomer", 50);
	expect(rig, true, "─ second");
}

static void test_freeze_loses_nothing(void **state)
{
	struct rig *rig = *state;

	throw_some(rig, "Shop.Late", "early", 7);
	story__tick(&rig->story);
	press(rig, "2 ");
	throw_some(rig, "Shop.Late", "later", 5);
	story__tick(&rig->story);
	expect(rig, true, "7.0 7 Shop.Late Shop.Pay() early");
	press(rig, " ");
	expect(rig, true, "6.0 12 Shop.Late Shop.Pay() later");
	expect(rig, true, "at Shop.Main()");
}

static void test_costly_subjects_follow_the_pane(void **state)
{
	struct rig *rig = *state;
	struct interest extra;

	assert_null(ui__focus(&rig->ui, &extra));
	press(rig, "3");
	assert_ptr_equal(ui__focus(&rig->ui, &extra), rig->story.process);
	assert_int_equal(extra.subjects, SUBJECT_CPU);
	press(rig, "\t");
	ui__focus(&rig->ui, &extra);
	assert_true(extra.subjects == SUBJECT_THREADS && extra.stacks == SUBJECT_LOCKS);
	press(rig, "\033");
	assert_null(ui__focus(&rig->ui, &extra));
}

static void test_methods_count_recursion_once(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 3; i++)
		sample(rig, "Shop.Fib() < Shop.Fib() < Shop.Main()");
	sample(rig, "Shop.Main()");
	press(rig, "3");
	expect(rig, true, " 75 Shop.Fib()");
	expect(rig, true, " 100 Shop.Main()");
	for (int i = 0; i <= ROLLING_INTERVALS; i++)
		story__tick(&rig->story);
	expect(rig, true, "No CPU sample");
}

static void test_threads_come_and_go(void **state)
{
	struct rig *rig = *state;

	see_thread(rig, 1, "short-lived", 0);
	for (int second = 0; second < 3; second++) {
		see_thread(rig, 2, "worker", second * 400 * NS_PER_MS);
		story__tick(&rig->story);
	}
	press(rig, "5");
	expect(rig, true, "2 worker - 40");
	expect(rig, false, "short-lived");
}

static void test_pause_anatomy(void **state)
{
	struct rig *rig = *state;
	struct event event = story__event(&rig->story, EVENT_PAUSE);

	event.pause.gc_index = 9;
	event.pause.pause_ns = 100 * NS_PER_MS;
	event.pause.work_ns = 20 * NS_PER_MS;
	event.pause.throttled_ns = 80 * NS_PER_MS;
	story__send(&rig->story, event, NULL);
	collect(rig, 9, 100 * NS_PER_MS);
	press(rig, "1");
	expect(rig, true, "quota 80%");
	expect(rig, true, "80ms throttled by its cgroup");
}

static void test_exit_lingers(void **state)
{
	struct rig *rig = *state;
	struct event event = story__event(&rig->story, EVENT_EXIT);

	event.exit.oom_killed = true;
	story__send(&rig->story, event, NULL);
	expect(rig, true, "4242 x shop");
	press(rig, "\n");
	expect(rig, true, "was killed for lack of memory");
	rig->story.now += 2 * LINGER_NS;
	expect(rig, true, "was killed for lack of memory");
	press(rig, "\033");
	draw(rig, 80, 24);
	expect(rig, true, NO_PROCESS_TEXT);
}

static void test_losses_are_summed_and_stay_known(void **state)
{
	struct rig *rig = *state;
	struct event event = story__event(&rig->story, EVENT_LOST);

	event.lost = (struct lost_event){ "samples", 20, UNKNOWN, "too many" };
	story__send(&rig->story, event, NULL);
	story__send(&rig->story, event, NULL);
	expect(rig, true, "lost samples of shop (4242), 40 so far: too many");
	assert_int_equal(rig->board->messages.count, 1);
	rig->story.now += 60 * NS_PER_SEC;
	expect(rig, true, "Some events were lost");
}

static void test_a_pane_is_bounded_and_exact(void **state UNUSED)
{
	struct rolling_tally rolling = rolling_tally__make();
	double total = 0;

	for (int i = 0; i < 2 * ROLLING_LIMIT; i++)
		rolling_sum__add(
			&rolling_tally__entry(&rolling, (struct tally_key){ .id = i })->count, 1);
	rolling_tally_for_each(entry, &rolling)
		total += entry->count.total;
	assert_int_equal(total, 2 * ROLLING_LIMIT);
	assert_int_equal(rolling.tally.entries.count, ROLLING_LIMIT + 1);
	rolling_tally__free(&rolling);
}

static void test_any_keys_at_any_size(void **state)
{
	static const char *const odd =
		"\033[2J\xe2\x80\xae \xe6\xb3\xa8\xe6\x96\x87\xff(e\xcc\x81\a";
	static const char keys[] = "\n\n\n\033\033\t1234567jjk<>rs/ ?mP\177";
	struct rig *rig = *state;
	uint64_t seed = 1;

	add_process(rig, 2, odd, 1);
	for (int i = 0; i < 3000; i++) {
		const char *at = draw(rig, (int)(unit__random(&seed) % 130),
				      (int)(unit__random(&seed) % 40));

		for (uint32_t character; (character = text__next(&at));)
			assert_true(character == '\n' || !text__is_unsafe(character));
		ui__press(&rig->ui, keys[unit__random(&seed) % (sizeof(keys) - 1)]);
		if (i % 50)
			continue;
		throw_some(rig, odd, odd, i);
		sample(rig, odd);
		see_thread(rig, i, odd, i);
		collect(rig, i, i);
		story__tick(&rig->story);
	}
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void test_trouble_and_ports_outlast_lesser_columns(void **state)
{
	struct rig *rig = *state;
	struct process *process = rig->story.process;

	process__set_text(&process->ports, "8080,8443");
	process__set_text(&process->user, "app");
	process__set_text(&process->container, "checkout-container");
	process__set_text(&process->pod, "checkout-5d8f7c9b6d-x2k4q");
	story__tick(&rig->story);
	for (int width = 80; width <= 250; width++) {
		draw(rig, width, 24);
		if (!strstr(rig->text, "TROUBLE") || !strstr(rig->text, "PORTS"))
			fail_msg("at %d columns:\n%s", width, rig->text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_numbers),
		rig_test(test_trouble_and_ports_outlast_lesser_columns),
		cmocka_unit_test(test_a_pane_is_bounded_and_exact),
		rig_test(test_trouble_is_what_triage_finds_and_ends_with_it),
		rig_test(test_a_starved_pool_shows_without_thread_snapshots),
		rig_test(test_heap_and_allocation_need_no_collection),
		rig_test(test_collections_of_no_known_generation_count),
		rig_test(test_unknown_is_not_zero),
		rig_test(test_figures_age),
		rig_test(test_sort_and_filter),
		rig_test(test_selection_follows_its_process),
		rig_test(test_freeze_loses_nothing),
		rig_test(test_costly_subjects_follow_the_pane),
		rig_test(test_methods_count_recursion_once),
		rig_test(test_threads_come_and_go),
		rig_test(test_pause_anatomy),
		rig_test(test_exit_lingers),
		rig_test(test_losses_are_summed_and_stay_known),
		rig_test(test_any_keys_at_any_size),
	};

	setlocale(LC_CTYPE, "C.UTF-8"); /* for characters of two columns, and of none */
	return cmocka_run_group_tests(tests, NULL, NULL);
}
