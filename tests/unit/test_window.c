#include "user/analyze/window.h"

#include <stdio.h>

#include "tests/unit/story.h"
#include "tests/unit/unit.h"

struct replay {
	int64_t counts[EVENT_KIND_COUNT];
	int64_t start, last_time, lost;
};

static void add(void *window, const struct event *event)
{
	window__add(window, event);
}

static void check(void *context, const struct event *event)
{
	struct replay *replay = context;

	replay->counts[event->kind]++;
	assert_int_equal(replay->counts[EVENT_HOST], 1);
	assert_int_equal(replay->counts[EVENT_EXIT], event->kind == EVENT_EXIT);
	if (event->kind == EVENT_HOST)
		replay->start = event->time;
	if (event->process)
		assert_int_equal(replay->counts[EVENT_PROCESS], 1);
	if (event->kind == EVENT_LOST && event->lost.count > 0)
		replay->lost += event->lost.count;
	if (event->kind == EVENT_COUNTERS || event->kind == EVENT_EXCEPTION) {
		assert_true(event->time >= replay->last_time);
		replay->last_time = event->time;
	}
}

static struct replay replay_last(const struct window *window, int64_t seconds)
{
	struct replay replay = { 0 };

	window__replay_last(window, seconds * NS_PER_SEC, &(struct event_sink){ check, &replay });
	return replay;
}

static void old_events_go_but_their_process_stays(void **state UNUSED)
{
	struct window *window = window__new(5 * NS_PER_SEC, 1 << 20);
	struct replay replay;
	struct story story;

	story__begin(&story, (struct event_sink){ add, window }, 0);
	story__send(&story, story__event(&story, EVENT_LOST), NULL);
	for (int i = 0; i < 60; i++)
		story__tick(&story);
	replay = replay_last(window, 100);
	assert_int_equal(replay.start, STORY_START + 55 * NS_PER_SEC);
	assert_int_equal(replay.counts[EVENT_COUNTERS], 6);
	assert_int_equal(replay.counts[EVENT_LOST], 1);
	assert_int_equal(replay_last(window, 2).counts[EVENT_COUNTERS], 3);

	story__send(&story, story__event(&story, EVENT_EXIT), NULL);
	assert_int_equal(replay_last(window, 5).counts[EVENT_EXIT], 1);
	window__advance(window, story.now + 6 * NS_PER_SEC);
	assert_int_equal(replay_last(window, 5).counts[EVENT_PROCESS], 0);
	assert_int_equal(window__bytes(window), 0);
	assert_int_equal(story.process->references, 1);
	story__end(&story);
	window__free(window);
}

static void a_storm_costs_only_its_own_events_and_is_counted(void **state UNUSED)
{
	const size_t limit = 64 << 10;
	struct window *window = window__new(60 * NS_PER_SEC, limit);
	struct replay replay;
	struct story story;
	char stack[64];

	story__begin(&story, (struct event_sink){ add, window }, 0);
	for (int i = 1; i <= 10000; i++) {
		snprintf(stack, sizeof(stack), "Shop.Throw%d() < Shop.Main()", i);
		story__send(&story, story__event(&story, EVENT_EXCEPTION), stack);
		assert_true(window__bytes(window) <= limit);
		if (i % 1000 == 0)
			story__tick(&story);
	}
	replay = replay_last(window, 60);
	assert_int_equal(replay.counts[EVENT_COUNTERS], 10);
	assert_true(replay.lost > 0);
	assert_int_equal(replay.counts[EVENT_EXCEPTION] + replay.lost, 10000);
	story__end(&story);
	window__free(window);
}

#define TYPES_IN_A_LOOK 100

static void send_look(const struct story *story)
{
	struct event type = story__event(story, EVENT_HEAP_TYPE);

	type.heap_type.type = "Shop.Order";
	story__send(story, story__event(story, EVENT_MEMORY), NULL);
	for (int i = 0; i < TYPES_IN_A_LOOK; i++)
		story__send(story, type, NULL);
	story__send(story, story__event(story, EVENT_HEAP), NULL);
}

static void assert_looks(struct replay replay, int64_t count)
{
	assert_int_equal(replay.counts[EVENT_HEAP], count);
	assert_int_equal(replay.counts[EVENT_MEMORY], count);
	assert_int_equal(replay.counts[EVENT_HEAP_TYPE], count * TYPES_IN_A_LOOK);
}

static void the_last_two_looks_stay_as_long_as_their_process(void **state UNUSED)
{
	struct window *window = window__new(5 * NS_PER_SEC, 1 << 20);
	struct story story;

	story__begin(&story, (struct event_sink){ add, window }, SUBJECT_HEAP);
	for (int i = 0; i < 60; i++) {
		if (i < 5)
			send_look(&story);
		story__tick(&story);
	}
	assert_looks(replay_last(window, 5), 2);
	assert_looks(replay_last(window, 2), 0);

	story__send(&story, story__event(&story, EVENT_EXIT), NULL);
	assert_looks(replay_last(window, 5), 2);
	window__advance(window, story.now + 6 * NS_PER_SEC);
	assert_looks(replay_last(window, 5), 0);
	assert_int_equal(window__bytes(window), 0);
	assert_int_equal(story.process->references, 1);
	story__end(&story);
	window__free(window);
}

static void a_look_that_does_not_fit_goes_whole(void **state UNUSED)
{
	struct window *window =
		window__new(60 * NS_PER_SEC, sizeof(struct event) * TYPES_IN_A_LOOK * 2);
	struct story story;

	story__begin(&story, (struct event_sink){ add, window }, SUBJECT_HEAP);
	send_look(&story);
	story__tick(&story);
	send_look(&story);
	assert_looks(replay_last(window, 60), 1);
	assert_int_equal(replay_last(window, 60).lost, 1);
	story__end(&story);
	window__free(window);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_events_go_but_their_process_stays),
		cmocka_unit_test(a_storm_costs_only_its_own_events_and_is_counted),
		cmocka_unit_test(the_last_two_looks_stay_as_long_as_their_process),
		cmocka_unit_test(a_look_that_does_not_fit_goes_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
