/* The screens of top, over any events that a damaged recording could hold, and any keys. */
#include <locale.h>

#include "base/cursor.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "user/tui/batch.h"
#include "user/tui/feed.h"
#include "user/tui/process_table.h"
#include "user/tui/ui.h"

#define STEP_LIMIT 40

struct script {
	struct source source;
	struct event_sink sink;
	struct cursor input;
	struct process *processes[2];
};

void fuzz__seeds(void)
{
	uint8_t seed[256];

	for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		memset(seed, PANE_KEYS[kind % PANE_COUNT], sizeof(seed));
		seed[0] = kind;
		fuzz__add_seed(seed, sizeof(seed));
	}
}

/* Of any size, from UNKNOWN up. */
static int64_t take_number(struct cursor *input)
{
	uint8_t bits = cursor__u8(input);

	return bits % 64 ? INT64_MAX >> (bits % 64 - 1) : UNKNOWN;
}

static int send_event(struct source *source, int timeout_ms UNUSED)
{
	struct script *script = container_of(source, struct script, source);
	struct cursor *input = &script->input;
	uint8_t choice = cursor__u8(input);
	struct event event = event__make(choice % EVENT_KIND_COUNT, take_number(input),
					 script->processes[choice / 128]);
	const struct frame *frame = frame__intern(choice % FRAME_CUT, "App.Run(Int32)", "App");
	const struct stack *stack = stack__intern((const struct frame *[]){ frame, frame }, 2);

	schema_for_each(field, event__schema(event.kind)) {
		if (field__is_number(field))
			*field__number(field, event__record(&event)) = take_number(input);
		else if (field->type == FIELD_STACK)
			*field__stack(field, &event) = cursor__u8(input) % 2 ? stack : NULL;
		else if (event.kind != EVENT_PROCESS && cursor__u8(input) % 2)
			*field__text(field, &event) = cursor__string(input);
	}
	event_sink__send(&script->sink, &event);
	stack__unref(stack);
	frame__unref(frame);
	return cursor__left(input) ? SOURCE_MORE : SOURCE_ENDED;
}

static void handle(void *context, const struct event *event)
{
	board__handle(context, event);
}

static void draw(struct ui *ui, int width, int height)
{
	struct canvas canvas = { 0 };

	canvas__reset(&canvas, width, height);
	ui__draw(ui, &canvas);
	for (int i = 0; i < width * height; i++)
		fuzz__check(!canvas.glyphs[i].character ||
			    !text__is_unsafe(canvas.glyphs[i].character));
	canvas__free(&canvas);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct source_ops ops = { .poll = send_event };
	struct board *board = board__new(RATE_WINDOW_NS);
	struct feed feed = { .sink = { handle, board } };
	struct script script = {
		{ &ops, -1 },
		feed__input(&feed),
		cursor__over(data, size),
		{ process__new(1, 10, "shop"), process__new(2, 20, "\xe6\xb3\xa8\x1b") },
	};
	struct batch batch = { fopen("/dev/null", "we"), size % 2, process_layout.sort,
			       NS_PER_SEC };
	struct ui ui;

	setlocale(LC_CTYPE, "C.UTF-8");
	feed.source = &script.source;
	ui__init(&ui, board, process_layout.sort);
	for (size_t i = 0; i < MIN(size / 8, STEP_LIMIT); i++) {
		feed__step(&feed, NS_PER_SEC);
		board__advance(board, feed.now);
		draw(&ui, data[size - 1] % 128, data[size - 2] % 32);
		ui__press(&ui, data[size - 3 - i]);
	}
	batch__tick(&batch, board);
	batch__finish(&batch, board, true);

	fclose(batch.out);
	ui__free(&ui);
	feed__free(&feed);
	board__free(board);
	process__unref(script.processes[0]);
	process__unref(script.processes[1]);
	return 0;
}
