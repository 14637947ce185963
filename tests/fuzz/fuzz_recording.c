/* A recording from a stranger. Whatever replay lets through must keep the promises of event.h. */
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/recordings.h"
#include "user/model/event_json.h"

static void fill(struct event *event, const struct stack *stack)
{
	schema_for_each(field, event__schema(event->kind)) {
		if (field__is_number(field))
			*field__number(field, event) = 1;
		else if (field->type == FIELD_STACK)
			*field__stack(field, event) = stack;
		else
			*field__text(field, event) =
				"[{\"type\":\"text\",\"ExceptionMessage\":\"a\"}]";
	}
}

void fuzz__seeds(void)
{
	const struct frame *frame = frame__intern(FRAME_MANAGED, "Shop.Main()", "Shop");
	const struct stack *stack = stack__intern(&frame, 1);
	struct process *process = process__new(1, 1, "shop");
	struct recorder_options options = { recordings__path() };
	struct recorder *recorder = recordings__begin(&options, (struct interest){ ~0u, ~0u });
	ssize_t size;
	char *bytes;
	int fd;

	for (enum event_kind kind = EVENT_KIND_COUNT - 1; kind > EVENT_PROCESS; kind--) {
		struct event event = event__make(kind, RECORDING_START + 1, process);

		fill(&event, stack);
		recordings__add(recorder, &event);
	}
	recorder__close(recorder, RECORDING_START + NS_PER_SEC, NULL);
	/* Most of the file is otherwise views and empty space, which mutations would be spent on.
	 */
	recordings__sql(
		options.path,
		"PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE type = 'view';"
		"PRAGMA writable_schema = RESET; PRAGMA page_size = 512; VACUUM");

	fd = open(options.path, O_RDONLY);
	size = file__read_all(fd, 1 << 20, &bytes);
	fuzz__check(size > 0 && recordings__replay(&(struct replay_options){ options.path }));
	fuzz__add_seed(bytes, size);
	free(bytes);
	close(fd);
	process__unref(process);
	stack__unref(stack);
	frame__unref(frame);
}

static void check(void *context UNUSED, const struct event *event)
{
	char *line;
	size_t size;
	FILE *out = open_memstream(&line, &size);
	json_t *parsed;

	event_json__print(out, event);
	fclose(out);
	parsed = json_loads(line, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
	fuzz__check(parsed && strchr(line, '\n') == line + size - 1);
	fuzz__check(event->process || event->kind == EVENT_HOST || event->kind == EVENT_LOST);
	json_decref(parsed);
	free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = fuzz__file(data, size);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	struct replay_options whole = { path };
	struct replay_options narrowed = {
		path,
		.from = { MOMENT_AFTER_START, 1 },
		.no_messages = true,
		.exception_type = "*text*",
	};

	if (replay__all(&whole, (struct event_sink){ check }))
		replay__all(&narrowed, (struct event_sink){ check });
	free(path);
	close(fd);
	return 0;
}
