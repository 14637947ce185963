#include "user/capture/anatomy.h"

#include "base/clock.h"
#include "tests/unit/unit.h"

#define OWN 100
#define HOG 200
#define COLLECTOR 101
#define PEER 102
#define LATE 103

#define AT(ms) ((1000 + (ms)) * NS_PER_MS)
#define STEP(ms, thread, what, ...)                                                                \
	{                                                                                          \
		.header = { .time = AT(ms), .tid = (thread) }, .kind = STEP_##what,                \
		.does_gc_work = (thread) != LATE, __VA_ARGS__                                      \
	}
#define DISSECT(suspend_ms, fault_ms, ...)                                                         \
	dissect(suspend_ms, fault_ms, (struct wire_step[]){ __VA_ARGS__ },                         \
		ARRAY_SIZE(((struct wire_step[]){ __VA_ARGS__ })))
#define assert_ms(ns, ms) assert_int_equal(ns, (ms)*NS_PER_MS)

/* A pause of 100 ms. */
static struct pause_event dissect(int suspend_ms, int fault_ms, struct wire_step *steps,
				  size_t count)
{
	struct wire_gc_pause record = {
		.header.time = AT(100),
		.suspension = { .began = AT(0), .stopped = AT(suspend_ms), .tid = COLLECTOR },
		.anatomy.fault_cpu_ns = fault_ms * NS_PER_MS,
	};
	struct pause_event pause = event__make(EVENT_PAUSE, 0, NULL).pause;

	anatomy__analyze(&pause, &record, OWN, steps, count);
	return pause;
}

static void each_state_has_its_part(void **state UNUSED)
{
	struct pause_event pause = DISSECT(
		1, 4, STEP(-5, COLLECTOR, SLEEPS), /* of an earlier pause */
		STEP(10, COLLECTOR, PREEMPTED, .holder = HOG, .holder_name = "hog"),
		STEP(30, 0, CPU_CHANGES_HANDS, .holder = HOG + 1),
		STEP(35, COLLECTOR, RUNS, .holder = OWN), STEP(50, COLLECTOR, FAULTS),
		STEP(57, COLLECTOR, WOKEN), STEP(57, COLLECTOR, RUNS), STEP(70, COLLECTOR, SLEEPS),
		STEP(72, COLLECTOR, WOKEN), STEP(73, COLLECTOR, RUNS));

	assert_ms(pause.suspend_ns, 1);
	assert_ms(pause.cpu_wait_ns, 26);
	assert_ms(pause.fault_ns, 7 + 4);
	assert_ms(pause.other_ns, 2);
	assert_ms(pause.work_ns, 60);
	assert_int_equal(pause.neighbour_pid, HOG);
	assert_ms(pause.neighbour_ns, 20);
	assert_int_equal(pause.late_tid, UNKNOWN);
}

static void the_throttle_clock_splits_a_wait(void **state UNUSED)
{
	struct pause_event pause = DISSECT(
		0, 0, STEP(10, COLLECTOR, PREEMPTED, .throttle_clock = 5 * NS_PER_MS),
		STEP(50, COLLECTOR, RUNS, .throttle_clock = 35 * NS_PER_MS),
		/* It comes back on another CPU, whose clock says nothing about this wait. */
		STEP(60, COLLECTOR, PREEMPTED, .throttle_clock = 35 * NS_PER_MS, .throttled = true),
		STEP(80, COLLECTOR, RUNS, .throttle_clock = 1, .cpu = 1));

	assert_ms(pause.throttled_ns, 30 + 20);
	assert_ms(pause.cpu_wait_ns, 10);
}

static void a_thread_asleep_at_a_join_waits_for_its_peer(void **state UNUSED)
{
	struct pause_event pause =
		DISSECT(0, 0, STEP(0, PEER, WOKEN, .cpu = 1, .holder = HOG),
			STEP(20, COLLECTOR, SLEEPS), STEP(60, PEER, RUNS, .cpu = 1),
			STEP(90, COLLECTOR, WOKEN), STEP(90, COLLECTOR, RUNS));

	assert_ms(pause.cpu_wait_ns, 20 / 2 + 40);
	assert_ms(pause.neighbour_ns, 50);
	assert_ms(pause.work_ns, 50);
	assert_ms(pause.other_ns, 0);
}

static void a_late_thread_is_not_blamed_for_lacking_a_cpu(void **state UNUSED)
{
	struct pause_event pause = DISSECT(80, 0, STEP(1, COLLECTOR, SLEEPS), STEP(30, LATE, RUNS),
					   STEP(30, LATE, SIGNALLED), STEP(79, LATE, SIGNALLED),
					   STEP(80, COLLECTOR, WOKEN), STEP(80, COLLECTOR, RUNS));

	assert_int_equal(pause.late_tid, LATE);
	assert_ms(pause.suspend_cpu_wait_ns, 30);
	assert_ms(pause.suspend_ns, 50);
	assert_ms(pause.work_ns, 20);
}

static void a_thread_that_stopped_at_once_is_not_late(void **state UNUSED)
{
	assert_int_equal(DISSECT(80, 0, STEP(1, LATE, SIGNALLED), STEP(2, LATE, SLEEPS)).late_tid,
			 UNKNOWN);
}

static void any_steps_account_for_the_pause_once(void **state UNUSED)
{
	struct wire_step steps[64];
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		struct pause_event pause;

		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			uint64_t bits = unit__random(&seed);

			steps[i] = (struct wire_step)STEP(
				bits % 110, COLLECTOR + (bits >> 8) % 3, RUNS, .cpu = bits >> 32,
				.throttled = bits >> 12 & 1, .throttle_clock = bits >> 36);
			steps[i].kind = (bits >> 16) % 9;
		}
		pause = dissect(round % 100, round % 7, steps, ARRAY_SIZE(steps));
		assert_in_range(pause.suspend_ns + pause.work_ns + pause.cpu_wait_ns +
					pause.throttled_ns + pause.fault_ns + pause.other_ns,
				pause.pause_ns - 10, pause.pause_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_state_has_its_part),
		cmocka_unit_test(the_throttle_clock_splits_a_wait),
		cmocka_unit_test(a_thread_asleep_at_a_join_waits_for_its_peer),
		cmocka_unit_test(a_late_thread_is_not_blamed_for_lacking_a_cpu),
		cmocka_unit_test(a_thread_that_stopped_at_once_is_not_late),
		cmocka_unit_test(any_steps_account_for_the_pause_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
