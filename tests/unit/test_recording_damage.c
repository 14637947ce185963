/* Whichever page of a recording is damaged, that is reported, and the rest is still read. */
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"
#include "user/store/page_seal.h"

#define EVENTS 900
#define LONG_NAME_LENGTH 10000

static const char *path;

struct seen {
	size_t compiles, named, with_stack, losses;
	bool is_logged;
};

static void add_compile(struct recorder *recorder, const struct process *process, int number)
{
	char *name = xasprintf("%-*d", number == 5 ? LONG_NAME_LENGTH : 8, number);
	const struct frame *frame = frame__intern(FRAME_MANAGED, name, "Shop");
	struct event event = event__make(EVENT_JIT, RECORDING_START + number * NS_PER_MS, process);

	event.tid = number;
	event.jit.method = name;
	event.stack = stack__intern(&frame, 1);
	recordings__add(recorder, &event);
	recorder__tick(recorder, event.time);
	stack__unref(event.stack);
	frame__unref(frame);
	free(name);
}

static int record(void **state UNUSED)
{
	struct recorder_options options = { path = recordings__path() };
	struct recorder *recorder =
		recordings__begin(&options, (struct interest){ SUBJECT_JIT, SUBJECT_JIT });
	struct process *process = process__new(1, 1, "shop");

	for (int i = 0; i < EVENTS; i++)
		add_compile(recorder, process, i);
	process__unref(process);
	return recorder__close(recorder, 0, NULL) != RECORDER_OPEN;
}

static void count(void *context, const struct event *event)
{
	struct seen *seen = context;

	seen->losses += event->kind == EVENT_LOST && strstr(event->lost.reason, "damaged");
	if (event->kind != EVENT_JIT)
		return;
	seen->compiles++;
	seen->named += !!event->jit.method;
	seen->with_stack += !!event->stack;
	if (event->jit.method)
		assert_int_equal(strtol(event->jit.method, NULL, 10), event->tid);
	if (event->stack)
		assert_int_equal(strtol(event->stack->frames[0]->name, NULL, 10), event->tid);
}

static void watch_log(enum log_level level, const char *line, void *seen)
{
	((struct seen *)seen)->is_logged |= level == LOG_LEVEL_ERROR && strstr(line, "is damaged");
}

static enum replay_result replay(struct seen *seen)
{
	enum replay_result result;

	*seen = (struct seen){ 0 };
	log__set_sink(watch_log, seen);
	result = replay__salvage(&(struct replay_options){ path },
				 (struct event_sink){ count, seen });
	log__set_sink(NULL, NULL);
	return result;
}

static void zero(uint8_t *page)
{
	memset(page, 0, DATABASE_PAGE_SIZE);
}

static void flip_a_bit(uint8_t *page)
{
	page[DATABASE_PAGE_SIZE - PAGE_SEAL_SIZE - 1] ^= 1;
}

static enum replay_result replay_damaged(long number, void (*damage)(uint8_t *), struct seen *seen)
{
	uint8_t sound[DATABASE_PAGE_SIZE], damaged[DATABASE_PAGE_SIZE];
	off_t at = (number - 1) * DATABASE_PAGE_SIZE;
	int fd = open(path, O_RDWR);
	enum replay_result result;

	assert_int_equal(pread(fd, sound, sizeof(sound), at), sizeof(sound));
	damage(memcpy(damaged, sound, sizeof(sound)));
	assert_int_equal(pwrite(fd, damaged, sizeof(damaged), at), sizeof(damaged));
	result = replay(seen);
	assert_int_equal(pwrite(fd, sound, sizeof(sound), at), sizeof(sound));
	close(fd);
	return result;
}

static void check_page(long number, const char *table, long rows, void (*damage)(uint8_t *))
{
	size_t lost = strcmp(table, "raw_jit") ? 0 : rows;
	bool has_stacks = text__equal(table, "frames") || text__equal(table, "stacks");
	struct seen seen;
	enum replay_result result = replay_damaged(number, damage, &seen);

	if (result != (text__equal(table, "raw_host") ? REPLAY_FAILED : REPLAY_DAMAGED))
		fail_msg("page %ld of %s gives %d", number, table, result);
	assert_true(seen.is_logged);
	if (result == REPLAY_FAILED)
		return;
	assert_int_equal(seen.losses, 1);
	assert_int_equal(seen.compiles, EVENTS - lost);
	assert_int_equal(seen.named, seen.compiles - (text__equal(table, "strings") ? rows : 0));
	assert_int_equal(seen.with_stack, seen.compiles - (has_stacks ? rows : 0));
}

static void damage_each_page(void (*damage)(uint8_t *))
{
	/* With the number of rows that each page hides. */
	char *pages = xstrdup(recordings__sql(
		path, "SELECT group_concat(pageno || ' ' || CASE pagetype WHEN 'leaf' THEN ncell"
		      " WHEN 'overflow' THEN 1 ELSE 900 END || ' ' || name) FROM dbstat"
		      " WHERE name NOT LIKE 'sqlite%'"));
	size_t checked = 0;
	struct seen seen;

	assert_int_equal(replay(&seen), REPLAY_SOUND);
	assert_int_equal(seen.with_stack, EVENTS);
	for (char *rest = pages, *row; (row = strsep(&rest, ",")); checked++) {
		long number = strtol(row, &row, 10), rows = strtol(row, &row, 10);

		check_page(number, row + 1, rows, damage);
	}
	assert_true(checked > EVENT_KIND_COUNT + 20);
	free(pages);
}

static void a_zeroed_page_is_found(void **state UNUSED)
{
	damage_each_page(zero);
}

static void one_wrong_bit_is_found(void **state UNUSED)
{
	struct seen seen;

	damage_each_page(flip_a_bit);
	assert_int_equal(replay_damaged(1, flip_a_bit, &seen), REPLAY_FAILED);
	assert_true(seen.is_logged);
}

/* The first release wrote no seals, and they lapse when another program changes the file. */
static void a_zeroed_page_is_found_without_seals(void **state UNUSED)
{
	recordings__sql(path, "UPDATE raw_process SET pid = 2");
	damage_each_page(zero);
}

static void an_index_of_ones_own_is_no_damage(void **state UNUSED)
{
	struct seen seen;

	recordings__sql(path, "CREATE INDEX mine ON raw_jit(tid)");
	assert_int_equal(replay(&seen), REPLAY_SOUND);
	recordings__sql(path, "VACUUM");
	assert_int_equal(replay(&seen), REPLAY_SOUND);
	assert_int_equal(seen.named, EVENTS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_zeroed_page_is_found, record),
		cmocka_unit_test_setup(one_wrong_bit_is_found, record),
		cmocka_unit_test_setup(a_zeroed_page_is_found_without_seals, record),
		cmocka_unit_test_setup(an_index_of_ones_own_is_no_damage, record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
