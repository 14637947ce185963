/* Recent collections, and where the time of their pauses went. */
#include <inttypes.h>

#include "user/tui/pane.h"
#include "user/tui/process_table.h"

#define BAR_WIDTH 20

enum {
	TIME,
	INDEX,
	GENERATION,
	KIND,
	REASON,
	PAUSE,
	SUSPEND,
	CAUSE,
	BEFORE,
	AFTER,
	PROMOTED,
	ALLOCATION,
	PINNED,
	GC_COLUMNS,
};

static const struct column columns[GC_COLUMNS] = {
	[TIME] = { "TIME", UNIT_TIME, 12, 0, "when it began" },
	[INDEX] = { "GC", UNIT_ID, 4, 4, "the runtime's number for it" },
	[GENERATION] = { "GEN", UNIT_ID, 3, 0, "oldest generation collected" },
	[KIND] = { "KIND", UNIT_TEXT, 10, 3, "blocking, background, or foreground inside one" },
	[REASON] = { "REASON", UNIT_TEXT, 11, 1, "what triggered it" },
	[PAUSE] = { "PAUSE", UNIT_DURATION, 5, 0, "time the app was paused" },
	[SUSPEND] = { "SUSPEND", UNIT_DURATION, 5, 5, "of that, waiting for threads to stop" },
	[CAUSE] = { "MOSTLY", UNIT_TEXT, 13, 2, "the largest part of the pause", COLUMN_OPTIONAL },
	[BEFORE] = { "BEFORE", UNIT_BYTES, 5, 2, "heap size before" },
	[AFTER] = { "AFTER", UNIT_BYTES, 5, 1, "heap size after" },
	[PROMOTED] = { "PROMOTED", UNIT_BYTES, 5, 4, "what survived" },
	[ALLOCATION] = { "ALLOC/s", UNIT_BYTES, 5, 5,
			 "allocation rate while it ran, since the GC before" },
	[PINNED] = { "PINNED", UNIT_COUNT, 4, 6, "pinned objects that it met" },
};

static const struct {
	const char *word, *meaning;
	size_t offset;
} parts[] = {
	{ "GC work", "collecting, on a CPU", offsetof(struct pause_event, work_ns) },
	{ "suspend", "waiting for threads to stop", offsetof(struct pause_event, suspend_ns) },
	{ "no CPU", "waiting for a CPU", offsetof(struct pause_event, cpu_wait_ns) },
	{ "quota", "throttled by its cgroup", offsetof(struct pause_event, throttled_ns) },
	{ "faults", "in page faults", offsetof(struct pause_event, fault_ns) },
	{ "other", "asleep for another reason", offsetof(struct pause_event, other_ns) },
};

/* Over both pauses of a background GC. */
struct anatomy {
	double part_ns[ARRAY_SIZE(parts)], total_ns;
	size_t largest;
	const struct event *longest; /* NULL if no pause of this GC was taken apart */
};

static struct anatomy find_anatomy(const struct watched *watched, int64_t gc_index)
{
	struct anatomy anatomy = { 0 };

	recent_for_each(number, &watched->pauses)
	{
		const struct event *event = recent__at(&watched->pauses, number);

		if (gc_index < 0 || event->pause.gc_index != gc_index || event->pause.pause_ns <= 0)
			continue;
		if (!anatomy.longest || event->pause.pause_ns > anatomy.longest->pause.pause_ns)
			anatomy.longest = event;
		anatomy.total_ns += (double)event->pause.pause_ns;
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			const int64_t *ns =
				(const void *)((const char *)&event->pause + parts[i].offset);

			anatomy.part_ns[i] += (double)MAX(*ns, 0);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (anatomy.part_ns[i] > anatomy.part_ns[anatomy.largest])
			anatomy.largest = i;
	return anatomy;
}

static void fill(struct table *table, const struct watched *watched)
{
	recent_for_each(number, &watched->gcs)
	{
		const struct event *event = recent__at(&watched->gcs, number);
		const struct gc_event *gc = &event->gc;
		struct anatomy anatomy = find_anatomy(watched, gc->index);
		struct cell *cells = table__add_row(table, number, event)->cells;

		cells[TIME].number = (double)event->time;
		cells[INDEX].number = (double)gc->index;
		cells[GENERATION].number = (double)gc->generation;
		cells[KIND].text = enum__name(gc_kind_names, gc->kind);
		cells[REASON].text = enum__name(gc_reason_names, gc->reason);
		cells[PAUSE].number = (double)gc->pause_ns;
		cells[PAUSE].style =
			pane__style_from(cells[PAUSE].number, thresholds_default.pause_ns);
		cells[SUSPEND].number = (double)gc->suspend_ns;
		cells[BEFORE].number = (double)gc->heap_before_bytes;
		cells[AFTER].number = (double)gc->heap_after_bytes;
		cells[PROMOTED].number = (double)gc->promoted_bytes;
		cells[ALLOCATION].number = (double)gc->allocation_rate;
		cells[PINNED].number = (double)gc->pinned_objects;
		if (anatomy.longest)
			cells[CAUSE].text = table__keep(
				table, xasprintf("%s %.0f%%", parts[anatomy.largest].word,
						 100 * anatomy.part_ns[anatomy.largest] /
							 anatomy.total_ns));
	}
}

static void draw_generations(struct pen *pen, const char *label, const int64_t *bytes)
{
	static const char *const names[GC_GENERATIONS] = { "gen0", "gen1", "gen2", "large",
							   "pinned" };

	pen__printf(pen, STYLE_LABEL, "%-10s", label);
	for (size_t i = 0; i < GC_GENERATIONS; i++) {
		pen__printf(pen, STYLE_DIM, "%s ", names[i]);
		pen__printf(pen, STYLE_PLAIN, "%-7s",
			    format__number((double)bytes[i], UNIT_BYTES).text);
	}
	pen__next_line(pen);
}

static void draw_anatomy(struct pen *pen, const struct anatomy *anatomy)
{
	const struct pause_event *pause = &anatomy->longest->pause;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		double share = anatomy->part_ns[i] / anatomy->total_ns;
		char *bar;

		if (share < 0.005)
			continue;
		bar = format__bar(share, BAR_WIDTH);
		pen__printf(pen, STYLE_LABEL, "%-10s", parts[i].word);
		pen__write(pen, STYLE_GRAPH, bar);
		pen__printf(pen, i == anatomy->largest ? STYLE_BOLD : STYLE_PLAIN, " %5s %s",
			    format__number(anatomy->part_ns[i], UNIT_DURATION).text,
			    parts[i].meaning);
		pen__next_line(pen);
		free(bar);
	}
	if (pause->neighbour && pause->neighbour_ns > 0) {
		pen__printf(pen, STYLE_PLAIN, "%s (%" PRId64 ") had the CPU for %s meanwhile",
			    pause->neighbour, pause->neighbour_pid,
			    format__number((double)pause->neighbour_ns, UNIT_DURATION).text);
		pen__next_line(pen);
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched,
				   const struct row *row)
{
	const struct event *event = row->item;
	struct anatomy anatomy = find_anatomy(watched, event->gc.index);
	const struct event *pause = anatomy.longest;

	if (pause)
		draw_anatomy(pen, &anatomy);
	draw_generations(pen, "size", event->gc.size_bytes);
	draw_generations(pen, "free", event->gc.fragmentation_bytes);
	if (event->stack) {
		pane__draw_field(pen, "trigger", "");
		return event->stack;
	}
	if (!pause || !pause->stack)
		return NULL;
	pen__printf(pen, STYLE_LABEL, "the last to stop was thread %" PRId64,
		    pause->pause.late_tid);
	pen__next_line(pen);
	return pause->stack;
}

const struct pane gc_pane = {
	.title = "GC",
	.about = "The latest collections. While this pane is open, pauses are taken apart.",
	.when_empty = "No collection yet.",
	.subject = SUBJECT_GC,
	.extra = { SUBJECT_PAUSES, SUBJECT_INDUCED_GC },
	.layout = { columns, GC_COLUMNS, TIME, TIME },
	.fill = fill,
	.explain = explain,
};
