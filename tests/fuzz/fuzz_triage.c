/* Any numbers in any order, as a damaged recording could hold, through the window and the rules. */
#include "base/cursor.h"
#include "tests/fuzz/fuzz.h"
#include "user/analyze/ending.h"
#include "user/analyze/trigger_wait.h"

static const char *const texts[] = { NULL, "", ".NET TP Worker", OUT_OF_MEMORY_EXCEPTION, "[{}]" };
static const char *const methods[] = {
	"System.Threading.Monitor.Enter()",
	"System.Threading.Tasks.Task.Wait()",
	"Shop.A()",
	"Shop.B()",
};

/* One byte spans all magnitudes, and the unknown. */
static int64_t take_number(struct cursor *input)
{
	uint8_t byte = cursor__u8(input);

	return byte == UINT8_MAX ? UNKNOWN : INT64_MAX >> (byte % 64) ^ byte / 64;
}

static const struct stack *take_stack(struct cursor *input)
{
	const struct frame *frames[2];
	const struct stack *stack;
	uint8_t byte = cursor__u8(input);

	frames[0] = frame__intern(FRAME_MANAGED, methods[byte % ARRAY_SIZE(methods)], "");
	frames[1] = frame__intern(byte >> 5, methods[(byte >> 2) % ARRAY_SIZE(methods)], "");
	stack = stack__intern(frames, cursor__u8(input) % 3);
	frame__unref(frames[0]);
	frame__unref(frames[1]);
	return stack;
}

static struct event take_event(struct cursor *input, const struct process *process)
{
	enum event_kind kind = cursor__u8(input) % EVENT_KIND_COUNT;
	struct event event = event__make(kind, take_number(input) & INT64_MAX,
					 kind == EVENT_HOST ? NULL : process);

	if (kind == EVENT_PROCESS)
		return event;
	schema_for_each(field, event__schema(kind)) {
		if (field__is_number(field))
			*field__number(field, &event) = take_number(input);
		else if (field->type == FIELD_STACK)
			*field__stack(field, &event) = take_stack(input);
		else
			*field__text(field, &event) = texts[cursor__u8(input) % ARRAY_SIZE(texts)];
	}
	return event;
}

/* Any bytes are a stream, but it takes a long one to get to a finding. */
void fuzz__seeds(void)
{
	uint8_t bytes[1024];

	for (uint64_t seed = 0; seed < 16; seed++) {
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = hash_bytes(HASH_SEED + seed, &i, sizeof(i)) >> 32;
		fuzz__add_seed(bytes, sizeof(bytes));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trigger_wait_options options = { .before_ns = INT64_MAX / 2 };
	struct trigger_wait *waiting = trigger_wait__new(&options, NULL);
	struct process *process = process__new(1, 1, "app");
	struct cursor input = cursor__over(data, size);
	struct event host = event__make(EVENT_HOST, 1, NULL);
	struct triage *triage = triage__new(NULL);
	struct event_sink sink = triage__sink(triage);
	FILE *out = fopen("/dev/null", "we");
	struct verdict verdict;

	host.host.subjects = triage__interest().subjects;
	trigger_wait__add(waiting, &host);
	trigger_wait__add(waiting, &(struct event){ EVENT_PROCESS, 1, process });
	while (cursor__left(&input)) {
		struct event event = take_event(&input, process);

		trigger_wait__add(waiting, &event);
		stack__unref(event.stack);
	}
	trigger_wait__replay(waiting, &sink);
	triage__conclude(triage, &verdict);
	verdict__print(&verdict, out, true);
	verdict__print_json(&verdict, out);

	fclose(out);
	verdict__free(&verdict);
	triage__free(triage);
	trigger_wait__free(waiting);
	fuzz__check(process->references == 1);
	process__unref(process);
	return 0;
}
