#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/unit/recordings.h"
#include "tests/unit/story.h"
#include "tests/unit/unit.h"
#include "user/serve/flight.h"
#include "user/serve/saver.h"

#define MINUTE 60
#define MAIN_FILES "*[!y].clrbpf"

static char folder[32];
static struct flight_options options;
static struct flight *flight;
static struct story story;
static glob_t found;

static void handle(void *context, const struct event *event)
{
	flight__handle(context, event);
}

static int begin(void **state UNUSED)
{
	snprintf(folder, sizeof(folder), "/tmp/clrbpf-unit-XXXXXX");
	options = (struct flight_options){ mkdtemp(folder),
					   .before_ns = 30 * NS_PER_SEC,
					   .after_ns = 5 * NS_PER_SEC,
					   .cooldown_ns = MINUTE * NS_PER_SEC,
					   .memory_bytes = 64 << 20,
					   .disk_bytes = 64 << 20 };
	log__set_level(LOG_LEVEL_ERROR);
	return trigger__add(&options.trigger, "pause>200ms|crash") != NULL;
}

static void take_off(void)
{
	char *problem;

	flight = flight__open(&options, &problem);
	assert_null(problem);
	story__begin(&story, (struct event_sink){ handle, flight },
		     SUBJECT_GC | SUBJECT_EXCEPTIONS | SUBJECT_USAGE);
}

static int remove_one(const char *path, const struct stat *info UNUSED, int type UNUSED,
		      struct FTW *walk UNUSED)
{
	return remove(path);
}

static int end(void **state UNUSED)
{
	flight__close(flight);
	story__end(&story);
	trigger__free(&options.trigger);
	globfree(&found);
	found = (glob_t){ 0 };
	return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static void pass(int seconds)
{
	while (seconds--) {
		story.second.counters.exception_count = 1;
		story__tick(&story);
		flight__tick(flight, story.now);
	}
}

static void pause_for(int64_t ms)
{
	struct event event = story__event(&story, EVENT_GC);

	event.gc.pause_ns = ms * NS_PER_MS;
	story__send(&story, event, NULL);
}

/* Waits for the disk, and counts the files that match. */
static size_t saved(const char *pattern)
{
	char *path = xasprintf("%s/%s", folder, pattern);

	flight__finish(flight, story.now);
	globfree(&found);
	found = (glob_t){ 0 };
	glob(path, 0, NULL, &found);
	free(path);
	return found.gl_pathc;
}

static int64_t ask(const char *sql)
{
	return strtoll(recordings__sql(found.gl_pathv[0], sql), NULL, 10);
}

static void a_recording_holds_before_and_after(void **state UNUSED)
{
	take_off();
	pause_for(1);
	pass(2 * MINUTE);
	pause_for(2);
	pass(25);
	pause_for(300);
	pass(4);
	pause_for(3);
	pass(3);
	pause_for(4);
	assert_int_equal(saved("20231114T2215??Z-pause-shop.clrbpf"), 1);
	assert_string_equal(
		recordings__sql(found.gl_pathv[0], "SELECT group_concat(pause_ms) FROM gc"),
		"2.0,300.0,3.0");
}

static void the_day_is_kept_by_the_minute_and_no_longer(void **state UNUSED)
{
	take_off();
	pass(25 * 60 * MINUTE);
	pause_for(300);
	assert_int_equal(saved("*.day.clrbpf"), 1);
	assert_in_range(ask("SELECT count(*) FROM counters"), 24 * 60, 24 * 60 + 2);
	assert_int_equal(ask("SELECT max(exception_count) FROM counters"), MINUTE);
	assert_int_equal(ask("SELECT sum(exception_count) * 1000 - sum(interval_ms) FROM counters"),
			 0);
	assert_int_equal(ask("SELECT max(rss_bytes) FROM counters"), 100 << 20);
}

static void a_cooldown_holds_back_only_its_own_condition(void **state UNUSED)
{
	struct event crash;

	take_off();
	pause_for(300);
	assert_int_equal(saved(MAIN_FILES), 1);
	pass(MINUTE - 2);
	pause_for(300);
	assert_int_equal(saved(MAIN_FILES), 1);
	pass(4);
	pause_for(300);
	assert_int_equal(saved(MAIN_FILES), 2);

	crash = story__event(&story, EVENT_EXIT);
	crash.exit.signal = SIGSEGV;
	story__send(&story, crash, NULL);
	assert_int_equal(saved("*-crash-shop.clrbpf"), 1);
}

static void throw_a_lot(int seconds)
{
	for (int second = 0; second < seconds; second++) {
		for (int i = 0; i < 200; i++) {
			struct event event = story__event(&story, EVENT_EXCEPTION);
			char *message = xasprintf("%0200d%d", i, second);

			event.exception.message = message;
			story__send(&story, event, NULL);
			free(message);
		}
		pass(1);
	}
}

static void the_oldest_recordings_make_way_and_nothing_else_does(void **state UNUSED)
{
	char *stranger = xasprintf("%s/00-mine.clrbpf", folder);
	int64_t total = 0;
	struct stat info;

	options.disk_bytes = SAVER_SMALLEST_BUDGET;
	take_off();
	assert_int_equal(mknod(stranger, 0600, 0) || truncate(stranger, 2 << 20), 0);
	for (int i = 0; i < 4; i++) {
		pass(MINUTE);
		throw_a_lot(5);
		pause_for(300 + i);
		saved("*");
	}
	assert_in_range(saved("2*"), 2, 6);
	for (size_t i = 0; i < found.gl_pathc; i++)
		total += stat(found.gl_pathv[i], &info) ? 0 : info.st_size;
	assert_in_range(total, 1, SAVER_SMALLEST_BUDGET);
	assert_int_equal(saved("20231114T221740Z-*"), 2);
	assert_int_equal(access(stranger, F_OK), 0);
	free(stranger);
}

static void a_recording_too_large_for_the_budget_keeps_its_end(void **state UNUSED)
{
	options.disk_bytes = SAVER_SMALLEST_BUDGET;
	take_off();
	throw_a_lot(30);
	pause_for(300);
	assert_int_equal(saved(MAIN_FILES), 1);
	assert_int_equal(ask("SELECT pause_ms FROM gc"), 300);
	assert_in_range(ask("SELECT count(*) FROM exception"), 200, 29 * 200);
}

static void a_failed_write_leaves_no_part_of_a_file(void **state UNUSED)
{
	struct rlimit before, small;
	size_t files;

	take_off();
	throw_a_lot(10);
	pause_for(300);
	getrlimit(RLIMIT_FSIZE, &before);
	small = (struct rlimit){ 16 << 10, before.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &small);
	files = saved("*.clrbpf");
	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(files + saved(SAVE_FOLDER_DRAFT), 0);
}

static void the_name_of_an_app_cannot_leave_the_folder(void **state UNUSED)
{
	take_off();
	process__set_text(&story.process->name, "../x.day");
	pause_for(300);
	assert_int_equal(saved("*Z-pause-___x_day.clrbpf"), 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_recording_holds_before_and_after),
		TEST(the_day_is_kept_by_the_minute_and_no_longer),
		TEST(a_cooldown_holds_back_only_its_own_condition),
		TEST(the_oldest_recordings_make_way_and_nothing_else_does),
		TEST(a_recording_too_large_for_the_budget_keeps_its_end),
		TEST(a_failed_write_leaves_no_part_of_a_file),
		TEST(the_name_of_an_app_cannot_leave_the_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
