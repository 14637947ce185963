/* What goes into a recording comes out of it, and a file that is not sound is named as such. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/recordings.h"
#include "tests/unit/unit.h"
#include "user/model/event_json.h"

static const char *path;

static void fill(const struct schema *schema, void *record, const struct stack *stack,
		 uint64_t *seed)
{
	static const char *const texts[] = { "", "plain", "it's \"quoted\"\n\x1b[2J", "\xff\xfe" };

	schema_for_each(field, schema) {
		uint64_t random = unit__random(seed);

		if (random % 5 == 0)
			continue;
		random >>= 8;
		if (field->type == FIELD_STACK)
			*field__stack(field, record) = stack;
		else if (field->type == FIELD_JSON)
			*field__text(field, record) = "[{\"a\":\"\\u003c/b\",\"n\":1.50}]";
		else if (field->type == FIELD_TEXT)
			*field__text(field, record) = texts[random % ARRAY_SIZE(texts)];
		else if (field->type == FIELD_BOOL || field->type == FIELD_ENUM ||
			 !strcmp(field->name, "generation"))
			*field__number(field, record) = (int64_t)(random % 2);
		else
			*field__number(field, record) = (int64_t)random;
	}
}

/* Records each kind of event with random fields, and returns what they print as. */
static char *record_every_kind(void)
{
	const struct frame *frames[] = { frame__intern(FRAME_KERNEL, "leaf", ""),
					 frame__intern(FRAME_MANAGED, "App.Main()", "App") };
	const struct stack *stack = stack__intern(frames, ARRAY_SIZE(frames));
	struct process *process = process__new(7, 4242, "shop");
	struct recorder *recorder;
	uint64_t seed = 1;
	char *printed;
	size_t size;
	FILE *out = open_memstream(&printed, &size);

	path = recordings__path();
	recorder = recorder__create(&(struct recorder_options){ path });
	fill(&process_schema, process, NULL, &seed);
	schema__own(&process_schema, process);
	for (int i = 0; i < 20 * EVENT_KIND_COUNT; i++) {
		enum event_kind kind = i % EVENT_KIND_COUNT;
		struct event event =
			event__make(kind, RECORDING_START + i * NS_PER_MS, i ? process : NULL);

		if ((kind == EVENT_HOST && i) || kind == EVENT_EXIT)
			continue;
		if (kind != EVENT_PROCESS)
			fill(event__schema(kind), &event, stack, &seed);
		if (kind == EVENT_HOST)
			event.host.subjects = event.host.stacks = SUBJECT_GC;
		recordings__add(recorder, &event);
		event_json__print(out, &event);
	}
	assert_int_equal(recorder__close(recorder, 0, NULL), RECORDER_OPEN);
	fclose(out);
	process__unref(process);
	stack__unref(stack);
	frame__unref(frames[0]);
	frame__unref(frames[1]);
	return printed;
}

static const char *replay(void)
{
	return recordings__replay(&(struct replay_options){ path });
}

static const char *replay_after(const char *sql)
{
	free(record_every_kind());
	recordings__sql(path, sql);
	return replay();
}

static void assert_refused(const char *result, const char *message)
{
	assert_null(result);
	if (!strstr(recordings__log(), message))
		fail_msg("expected '%s' in: %s", message, recordings__log());
}

static void every_field_comes_back(void **state UNUSED)
{
	char *printed = record_every_kind();

	assert_string_equal(replay(), printed);
	assert_string_equal(recordings__sql(path, "PRAGMA integrity_check"), "ok");
	free(printed);
}

static void views_read_as_json_does(void **state UNUSED)
{
	free(record_every_kind());
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		char *sql = xasprintf("SELECT * FROM \"%s\"", event__schema(kind)->name);

		recordings__sql(path, sql);
		free(sql);
	}
	assert_string_equal(recordings__sql(path, "SELECT max(stack) FROM gc"), "leaf\nApp.Main()");
	assert_string_equal(recordings__sql(path, "SELECT min(kind) FROM gc"), "background");
	assert_string_equal(recordings__sql(path, "SELECT count(*) || process FROM process"),
			    "1shop");
	assert_string_equal(recordings__sql(path, "SELECT time FROM host"),
			    "2026-01-01T00:00:00.000000Z");
}

static void older_and_newer_tables_open(void **state UNUSED)
{
	const char *lines = replay_after("DROP VIEW jit; DROP VIEW lock; DROP TABLE raw_lock;"
					 "ALTER TABLE raw_jit DROP COLUMN il_bytes;"
					 "ALTER TABLE raw_gc ADD COLUMN later INT;"
					 "CREATE TABLE raw_later(seq INTEGER PRIMARY KEY)");

	assert_int_equal(recordings__count(lines, "\"il_bytes\":null"), 20);
	assert_int_equal(recordings__count(lines, "\"event\":\"gc\""), 20);
	assert_int_equal(recordings__count(lines, "\"event\":\"lock\""), 0);
}

static void nonsense_in_a_field_is_unknown(void **state UNUSED)
{
	static const char *const not_json[] = {
		"'{\"a\":'",
		"'1} {'",
		"'[1,' || char(10) || '2]'",
		"'\"</script>\"'",
		"'\"' || char(0x9b) || '\"'",
	};
	const char *lines = replay_after("UPDATE raw_gc SET generation = 3, reason = 999,"
					 " pause_ns = 'long', compacting = 2");

	assert_int_equal(recordings__count(lines, "\"generation\":null,\"kind\""), 20);
	for (size_t i = 0; i < ARRAY_SIZE(not_json); i++) {
		char *sql = xasprintf("UPDATE strings SET text = %s WHERE text LIKE '[%%'",
				      not_json[i]);

		assert_int_equal(recordings__count(replay_after(sql), "\"fields\":null"), 20);
		free(sql);
	}
}

static void code_in_the_file_is_not_run(void **state UNUSED)
{
	assert_refused(replay_after("DROP TABLE raw_gc; CREATE VIEW raw_gc AS WITH RECURSIVE"
				    " n(seq) AS (SELECT 1 UNION ALL SELECT seq FROM n)"
				    " SELECT seq, 1 time_ns, 2 process_seq FROM n WHERE seq > 1"),
		       "damaged");
	assert_refused(replay_after("ALTER TABLE raw_gc ADD COLUMN big AS (zeroblob(999999))"),
		       "damaged");
}

static void damage_is_named(void **state UNUSED)
{
	assert_refused(replay_after("UPDATE raw_gc SET process_seq = 99999"), "no process");
	assert_refused(replay_after("UPDATE raw_gc SET time_ns = 5"), "time of an event");
	assert_refused(replay_after("UPDATE raw_gc SET stack = 9"), "a stack is missing");
	assert_refused(replay_after("DELETE FROM frames WHERE id = 2"), "a stack is missing");
	assert_refused(replay_after("UPDATE stacks SET frames = '[1,2'"), "makes no sense");
	assert_refused(replay_after("DELETE FROM raw_host"), "host event");
	assert_refused(replay_after("DELETE FROM checkpoints"), "holds no events");
	assert_refused(replay_after("PRAGMA user_version = 2"), "newer clrbpf");
	assert_refused(replay_after("PRAGMA application_id = 0"), "not a clrbpf recording");
}

static void every_truncation_is_named(void **state UNUSED)
{
	struct stat info;

	free(record_every_kind());
	assert_int_equal(stat(path, &info), 0);
	for (off_t size = info.st_size - 1; size > 0; size = size * 7 / 8) {
		assert_int_equal(truncate(path, size), 0);
		assert_refused(replay(), "truncated");
	}
	assert_int_equal(truncate(path, 0), 0);
	assert_refused(replay(), "empty");
}

static void size_limit_holds(void **state UNUSED)
{
	struct process *process = process__new(1, 1, "shop");

	for (int64_t limit = RECORDER_SMALLEST_LIMIT; limit < 4 << 20; limit = limit * 3 + 1) {
		struct recorder_options options = { path = recordings__path(), .max_bytes = limit };
		struct recorder *recorder = recordings__begin(&options, (struct interest){ 0 });
		struct event event = event__make(EVENT_JIT, RECORDING_START, process);
		struct recorder_totals totals;
		char method[400];

		event.jit.method = method;
		for (int i = 0; i < 20000; i++, event.time += NS_PER_MS) {
			snprintf(method, sizeof(method), "%0*d", i % 390, i);
			recordings__add(recorder, &event);
			if (i % 100 == 0)
				recorder__tick(recorder, event.time);
		}
		assert_int_equal(recorder__close(recorder, 0, &totals), RECORDER_FULL);
		assert_in_range(totals.bytes, limit * 3 / 4, limit);
		assert_int_equal(recordings__count(replay(), "\n"), totals.events + 1);
		assert_non_null(strstr(replay(), "at its size limit"));
	}
	process__unref(process);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_comes_back),
		cmocka_unit_test(views_read_as_json_does),
		cmocka_unit_test(older_and_newer_tables_open),
		cmocka_unit_test(nonsense_in_a_field_is_unknown),
		cmocka_unit_test(code_in_the_file_is_not_run),
		cmocka_unit_test(damage_is_named),
		cmocka_unit_test(every_truncation_is_named),
		cmocka_unit_test(size_limit_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
