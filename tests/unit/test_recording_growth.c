/* A recording that is still being written reads as it was when it was opened. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"
#include "user/store/reader.h"

#define COMMITS 500
#define ROWS_IN_A_COMMIT 3LL

struct writing {
	struct recorder_options options;
	struct recorder *recorder;
	struct process *process;
	int64_t count, now;
};

static void begin(struct writing *writing, const char *path)
{
	*writing = (struct writing){ { path }, .now = RECORDING_START };
	writing->recorder = recordings__begin(&writing->options, (struct interest){ SUBJECT_JIT });
	writing->process = process__new(1, 1, "shop");
}

static void end(struct writing *writing)
{
	assert_int_equal(recorder__close(writing->recorder, 0, NULL), RECORDER_OPEN);
	process__unref(writing->process);
}

/* A page holds two such names, so that their table is soon three levels deep. */
static void commit_compiles(struct writing *writing, int count)
{
	for (int i = 0; i < count; i++) {
		struct event event = event__make(EVENT_JIT, writing->now, writing->process);
		char *name = xasprintf("%-1500d", (int)writing->count);

		event.tid = writing->count++;
		event.jit.method = name;
		recordings__add(writing->recorder, &event);
		free(name);
	}
	/* A checkpoint reaches the file with the commit after it. */
	for (int i = 0; i < 2; i++)
		recorder__tick(writing->recorder, writing->now += NS_PER_SEC);
}

static struct reader *open_reader(const char *path)
{
	struct reader *reader = reader__open(path, (struct line_options){ 0 });

	assert_non_null(reader);
	return reader;
}

/* Returns how many there were. */
static int64_t read_compiles(struct reader *reader)
{
	struct event event;
	int64_t count = 0;

	while (reader__next(reader, &event)) {
		if (event.kind != EVENT_JIT)
			continue;
		assert_non_null(event.jit.method);
		assert_int_equal(strtol(event.jit.method, NULL, 10), count);
		assert_int_equal(event.tid, count++);
	}
	assert_null(reader__damage(reader));
	reader__free(reader);
	return count;
}

static void later_commits_change_nothing_for_a_reader(void **state UNUSED)
{
	static const int counts[] = { 1, 300, 900, 2000, 3000 };
	struct reader *readers[ARRAY_SIZE(counts)];
	int64_t written[ARRAY_SIZE(counts)];
	struct writing writing;

	begin(&writing, recordings__path());
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		commit_compiles(&writing, counts[i]);
		written[i] = writing.count;
		readers[i] = open_reader(writing.options.path);
	}
	commit_compiles(&writing, 3000);
	end(&writing);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		assert_int_equal(read_compiles(readers[i]), written[i]);
}

static void write_and_exit(const char *path)
{
	struct writing writing;

	begin(&writing, path);
	commit_compiles(&writing, ROWS_IN_A_COMMIT);
	raise(SIGSTOP);
	for (int i = 1; i < COMMITS; i++)
		commit_compiles(&writing, ROWS_IN_A_COMMIT);
	end(&writing);
	_exit(0);
}

static void a_reader_may_open_it_at_any_moment(void **state UNUSED)
{
	const char *path = recordings__path();
	pid_t writer = fork();
	int64_t last = 0;
	int status;

	assert_true(writer >= 0);
	if (!writer)
		write_and_exit(path);
	waitpid(writer, &status, WUNTRACED);
	assert_true(WIFSTOPPED(status));
	kill(writer, SIGCONT);
	while (!waitpid(writer, &status, WNOHANG)) {
		int64_t count = read_compiles(open_reader(path));

		assert_true(count >= last && count % ROWS_IN_A_COMMIT == 0);
		last = count;
	}
	assert_int_equal(status, 0);
	assert_int_equal(read_compiles(open_reader(path)), COMMITS * ROWS_IN_A_COMMIT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_commits_change_nothing_for_a_reader),
		cmocka_unit_test(a_reader_may_open_it_at_any_moment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
