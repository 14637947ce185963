/*
 * Usage: make_heaps FILE LOOK...
 *
 * Records made-up looks at the heap of "shop", ten seconds apart. Each LOOK is the number of
 * 1,000-byte arrays in its leaking cache, and may end in a flaw: ",census", ",part", ",torn" or
 * ",cut", which leaves out the smallest type as a row limit does.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/model/heap_look.h"
#include "user/model/source.h"
#include "user/store/recorder.h"

#define START (1767225600 * NS_PER_SEC)
#define INTERVAL_NS (10 * NS_PER_SEC)
#define LIST "System.Collections.Generic.List`1[System.Byte[]]"
#define HOSTILE "</script><img src=x onerror=alert(1)>\033[2J"
#define GARBAGE_BYTES 50000
#define FREE_BYTES 20000

struct look {
	struct event_sink sink;
	const struct process *process;
	int64_t time, arrays;
	bool is_first;
	const char *flaw;
	int64_t count, bytes;
};

#define SEND(look, kind, member, ...)                                                              \
	do {                                                                                       \
		struct event event = event__make(kind, (look)->time, (look)->process);             \
                                                                                                   \
		event.member = (struct member##_event){ __VA_ARGS__ };                             \
		event_sink__send(&(look)->sink, &event);                                           \
	} while (0)

static int64_t unless_census(const struct look *look, int64_t value)
{
	return text__equal(look->flaw, ",census") ? UNKNOWN : value;
}

static void send_type(struct look *look, const char *type, int64_t count, int64_t size,
		      int64_t dead)
{
	look->count += count;
	look->bytes += count * size;
	if (!text__equal(look->flaw, ",cut") || !text__equal(type, LIST))
		SEND(look, EVENT_HEAP_TYPE, heap_type, type, unless_census(look, count),
		     unless_census(look, count * size), count + dead, (count + dead) * size);
}

static void send_nodes(struct look *look)
{
	int64_t leak = look->arrays * 1000;

	SEND(look, EVENT_HEAP_NODE, heap_node, 1, 0, NULL, "static Catalog.Products", NULL, NULL, 1,
	     3000000);
	SEND(look, EVENT_HEAP_NODE, heap_node, 2, 1, NULL, HOSTILE, HOSTILE, NULL, 30000, 3000000);
	SEND(look, EVENT_HEAP_NODE, heap_node, 3, 0, NULL, "static Leak.Cache", NULL, NULL, 1,
	     leak + 32);
	SEND(look, EVENT_HEAP_NODE, heap_node, 4, 3, NULL, "List<Byte[]>", LIST, NULL, 1,
	     leak + 32);
	SEND(look, EVENT_HEAP_NODE, heap_node, 5, 4, NULL, "Byte[]", "System.Byte[]", NULL,
	     look->arrays, leak);
}

static void send_look(struct look *look)
{
	bool is_census = text__equal(look->flaw, ",census");
	bool is_part = text__equal(look->flaw, ",part");
	int64_t covered;

	SEND(look, EVENT_MEMORY, memory, { look->arrays * 1000 + 4000000, 9000000 },
	     look->arrays * 1000 + 13000000, 0);
	send_type(look, HOSTILE, 30000, 100, 0);
	send_type(look, "System.Byte[]", look->arrays, 1000, GARBAGE_BYTES / 1000);
	if (look->is_first)
		send_type(look, "Shop.Startup", 2, 40, 0);
	send_type(look, LIST, 1, 32, 0);
	if (!is_census)
		send_nodes(look);
	covered = look->bytes + GARBAGE_BYTES + FREE_BYTES;
	SEND(look, EVENT_HEAP_GENERATION, heap_generation, 2, look->bytes + GARBAGE_BYTES,
	     unless_census(look, look->bytes), FREE_BYTES);
	SEND(look, EVENT_HEAP_PIN, heap_pin, "System.Byte[]", 2, 4, 4000, FREE_BYTES);
	SEND(look, EVENT_HEAP_ASSEMBLY, heap_assembly, "shop", 1);
	SEND(look, EVENT_HEAP_ASSEMBLY, heap_assembly, "Plugin", 40);
	SEND(look, EVENT_HEAP, heap, 50 * NS_PER_MS, unless_census(look, look->count),
	     unless_census(look, look->bytes), unless_census(look, GARBAGE_BYTES / 1000),
	     unless_census(look, GARBAGE_BYTES), FREE_BYTES, is_part ? 2 * covered : covered,
	     covered, text__equal(look->flaw, ",torn") ? 7 : 0, 0, 41, UNKNOWN, NULL,
	     is_census ? "it would take too much memory" : (is_part ? "time ran out" : NULL));
}

int main(int argc, char **argv)
{
	struct event event = event__make(EVENT_HOST, START, NULL);
	struct recorder *recorder;
	struct process *process;
	struct event_sink sink;

	if (argc < 2)
		return 2;
	recorder = recorder__create(&(struct recorder_options){ argv[1], .force = true });
	if (!recorder)
		return 1;
	sink = recorder__sink(recorder);
	event.host.subjects = SUBJECT_HEAP | SUBJECT_GC;
	event_sink__send(&sink, &event);
	process = process__new(1, 100, "shop");
	process->traceable = true;
	event = event__make(EVENT_PROCESS, START, process);
	event_sink__send(&sink, &event);
	for (int i = 0; i < argc - 2; i++) {
		char *flaw;
		int64_t arrays = strtoll(argv[i + 2], &flaw, 10);

		send_look(
			&(struct look){ sink, process, START + i * INTERVAL_NS, arrays, !i, flaw });
	}
	process__unref(process);
	return recorder__close(recorder, START + argc * INTERVAL_NS, NULL) == RECORDER_FAILED;
}
