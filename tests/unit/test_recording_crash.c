/* A kill can come between any two writes, so the file is checked between every two. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"
#include "user/store/page_writer.h"

/* One name fills a page, so that their table grows three levels deep and its inner nodes split. */
#define EVENTS 1300
#define EVENTS_PER_CHECKPOINT 100
#define NAME_LENGTH 2100

static const char *path;
static void (*after_overwrite)(void);
static off_t disk_size;
static size_t events_promised, checks;

/* Takes the place of the C library's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	struct stat before;
	ssize_t written;

	assert_int_equal(fstat(fd, &before), 0);
	if (disk_size && offset >= disk_size) {
		errno = ENOSPC;
		return -1;
	}
	written = syscall(SYS_pwrite64, fd, bytes,
			  disk_size ? MIN(size, (size_t)(disk_size - offset)) : size, offset);
	if (after_overwrite && offset < before.st_size)
		after_overwrite();
	return written;
}

static void count_in_order(void *context, const struct event *event)
{
	size_t *count = context;

	if (event->kind != EVENT_JIT)
		return;
	assert_non_null(event->jit.method);
	assert_int_equal(strtoul(event->jit.method, NULL, 10), (*count)++);
}

static void check_file(void)
{
	char *verdict = xstrdup(recordings__sql(path, "PRAGMA integrity_check(9999)"));
	char *rest = verdict, *line;
	size_t count = 0;

	/* Stand-in pages, or the pages that they stand in for, are out of use for a moment. */
	while ((line = strsep(&rest, "\n")))
		if (!text__equal(line, "ok") && !text__starts_with(line, "*** in database") &&
		    !text__ends_with(line, "never used"))
			fail_msg("%s", line);
	free(verdict);
	assert_true(replay__all(&(struct replay_options){ path },
				(struct event_sink){ count_in_order, &count }));
	assert_true(count >= events_promised);
	checks++;
}

static enum recorder_state record(void (*check)(void))
{
	struct recorder_options options = { path = recordings__path() };
	struct recorder *recorder = recordings__begin(&options, (struct interest){ SUBJECT_JIT });
	struct process *process = process__new(1, 1, "shop");
	struct event event = event__make(EVENT_JIT, RECORDING_START, process);
	enum recorder_state state;
	char name[NAME_LENGTH];

	after_overwrite = check;
	events_promised = 0;
	event.jit.method = name;
	for (size_t i = 0; i < EVENTS;) {
		snprintf(name, sizeof(name), "%-*zu", NAME_LENGTH - 1, i);
		recordings__add(recorder, &event);
		if (++i % EVENTS_PER_CHECKPOINT)
			continue;
		event.time += NS_PER_SEC;
		if (recorder__tick(recorder, event.time) == RECORDER_OPEN)
			events_promised = i;
	}
	state = recorder__close(recorder, 0, NULL);
	after_overwrite = NULL;
	process__unref(process);
	return state;
}

static void sound_after_every_write(void **state UNUSED)
{
	assert_int_equal(record(check_file), RECORDER_OPEN);
	assert_true(checks > 100);
	assert_string_equal(recordings__sql(path,
					    "SELECT count(*) > 2 FROM dbstat"
					    " WHERE name = 'strings' AND pagetype = 'internal'"),
			    "1");
	assert_string_equal(recordings__sql(path, "PRAGMA integrity_check"), "ok");
}

static bool another_process_sees_a_commit(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(page_writer__is_committing(open(path, O_RDONLY)));
	assert_int_equal(waitpid(child, &status, 0), child);
	return WEXITSTATUS(status);
}

static void check_commit_is_seen(void)
{
	assert_true(another_process_sees_a_commit());
	checks++;
}

static void readers_can_tell_when_pages_change(void **state UNUSED)
{
	checks = 0;
	assert_int_equal(record(check_commit_is_seen), RECORDER_OPEN);
	assert_true(checks > 100);
	assert_false(another_process_sees_a_commit());
}

static void keep_claim(enum log_level level UNUSED, const char *line, void *seconds)
{
	static const char claim[] = "holds only the first ";

	if (strstr(line, claim))
		*(double *)seconds = strtod(strstr(line, claim) + strlen(claim), NULL);
}

static void sound_on_a_full_disk(void **state UNUSED)
{
	double seconds = 0;

	log__set_sink(keep_claim, &seconds);
	for (disk_size = 700000; disk_size < 5000000; disk_size += 211111) {
		assert_int_equal(record(NULL), RECORDER_FAILED);
		assert_true(events_promised > 0);
		assert_int_equal(seconds, events_promised / EVENTS_PER_CHECKPOINT);
		check_file();
	}
	log__set_sink(NULL, NULL);
	disk_size = 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sound_after_every_write),
		cmocka_unit_test(readers_can_tell_when_pages_change),
		cmocka_unit_test(sound_on_a_full_disk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
