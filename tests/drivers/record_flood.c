/*
 * Usage: record_flood FILE SECONDS [EVENTS_A_SECOND]
 *
 * Records made-up events at that rate, or as fast as it can. After each tick it prints how many it
 * has handed over, and the time; at the end, the CPU time that it used.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "user/model/source.h"
#include "user/store/recorder.h"

#define FRAMES 4000
#define STACKS 5000
#define DEPTH 30
#define BATCH 1000

static const struct stack *stacks[STACKS];

static void make_stacks(void)
{
	for (size_t i = 0; i < STACKS; i++) {
		const struct frame *frames[DEPTH];
		char name[96];

		for (size_t depth = 0; depth < DEPTH; depth++) {
			snprintf(name, sizeof(name), "Shop.Orders.Service%d.Handle(Int32, String)",
				 (int)(hash_bytes(i * DEPTH, &depth, sizeof(depth)) % 999983 %
				       FRAMES));
			frames[depth] = frame__intern(FRAME_MANAGED, name, "Shop");
		}
		stacks[i] = stack__intern(frames, DEPTH);
		for (size_t depth = 0; depth < DEPTH; depth++)
			frame__unref(frames[depth]);
	}
}

/* Half are throws, each with a message of its own. The thread id numbers the events. */
static void send(const struct event_sink *sink, const struct process *process, int64_t number)
{
	static const enum event_kind others[] = { EVENT_SAMPLE, EVENT_SAMPLE, EVENT_LOCK,
						  EVENT_GC };
	enum event_kind kind = number % 2 ? EVENT_EXCEPTION : others[number / 2 % 4];
	struct event event = event__make(kind, clock__wall(), process);
	char message[64];

	schema_for_each(field, event__schema(kind))
		if (field->type == FIELD_INT || field->type == FIELD_MS)
			*field__number(field, &event) = number;
	event.stack = stacks[number * 7919 % STACKS];
	if (kind == EVENT_EXCEPTION) {
		snprintf(message, sizeof(message), "order %" PRId64 " is late", number);
		event.exception.type = "Shop.Orders.LateOrderException";
		event.exception.site = event.stack->frames[0]->name;
		event.exception.message = message;
	}
	event_sink__send(sink, &event);
}

static void flood(struct recorder *recorder, int64_t duration_ns, int64_t rate)
{
	struct event_sink sink = recorder__sink(recorder);
	struct process *process = process__new(1, 1, "flood");
	struct event host = event__make(EVENT_HOST, clock__wall(), NULL);
	int64_t count = 0, now = host.time;

	host.host.subjects = SUBJECT_GC | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_CPU;
	host.host.stacks = host.host.subjects;
	event_sink__send(&sink, &host);
	while (now - host.time < duration_ns && recorder__tick(recorder, now) == RECORDER_OPEN) {
		printf("%" PRId64 " %" PRId64 "\n", count, now);
		fflush(stdout);
		for (int i = 0; i < BATCH; i++)
			send(&sink, process, count++);
		while (rate && (clock__wall() - host.time) / NS_PER_MS * rate / 1000 < count)
			usleep(1000);
		now = clock__wall();
	}
	process__unref(process);
}

int main(int argc, char **argv)
{
	struct recorder *recorder;
	struct recorder_totals totals;
	enum recorder_state state;
	int64_t cpu_before;

	if (argc < 3)
		return 2;
	make_stacks();
	cpu_before = clock__read(CLOCK_PROCESS_CPUTIME_ID);
	recorder = recorder__create(&(struct recorder_options){ argv[1], .force = true });
	if (!recorder)
		return 1;
	flood(recorder, strtoll(argv[2], NULL, 10) * NS_PER_SEC,
	      argc > 3 ? strtoll(argv[3], NULL, 10) : 0);
	state = recorder__close(recorder, clock__wall(), &totals);
	printf("{\"events\":%" PRId64 ",\"bytes\":%" PRId64 ",\"cpu_ns\":%" PRId64 "}\n",
	       totals.events, totals.bytes, clock__read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
	return state == RECORDER_FAILED;
}
