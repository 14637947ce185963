#include "user/cmd/gc_explain.h"

#include <inttypes.h>

#include "base/text.h"
#include "user/analyze/pause_parts.h"
#include "user/cmd/listing.h"
#include "user/model/event_json.h"

#define INDENT 4

void explanation__release(struct explanation *explanation)
{
	for (size_t i = 0; i < ARRAY_SIZE(explanation->pauses); i++) {
		event__free(explanation->pauses[i]);
		explanation->pauses[i] = NULL;
	}
}

void explanation__add(struct explanation *explanation, const struct event *event)
{
	struct event **place;

	if (event->kind != EVENT_PAUSE && event->kind != EVENT_GC)
		return;
	if (explanation->gc_came)
		explanation__release(explanation);
	explanation->gc_came = event->kind == EVENT_GC;
	if (explanation->gc_came)
		return;
	pause__add(&explanation->sum, &event->pause);
	place = &explanation->pauses[explanation->pauses[0] != NULL];
	event__free(*place);
	*place = event__clone(event);
}

static void print_pause(const struct event *event, bool stacks)
{
	const struct pause_event *pause = &event->pause;
	const struct frame *method = stack__app_frame(event->stack);

	printf("%*s%s: ", INDENT, "", units__duration(pause->pause_ns).text);
	pause__print_parts(pause, stdout);
	puts(pause->estimated == true ? "; estimated from one thread's totals" : "");
	if (pause->neighbour && pause->neighbour_ns > pause->pause_ns / 20) {
		printf("%*sthe CPU went to ", INDENT, "");
		text__print(stdout, pause->neighbour);
		printf(" (pid %" PRId64 ") for %s\n", pause->neighbour_pid,
		       units__duration(pause->neighbour_ns).text);
	}
	if (pause->late_tid < 0)
		return;
	printf("%*slast to stop: thread %" PRId64 "%s", INDENT, "", pause->late_tid,
	       method ? " in " : "");
	text__print(stdout, method ? method->name : "");
	putchar('\n');
	if (stacks || pause__cause(pause) == PAUSE_SUSPEND)
		listing__print_stack(event->stack, 2 * INDENT);
}

void explanation__print(const struct explanation *explanation, bool json, bool stacks)
{
	for (size_t i = 0; i < ARRAY_SIZE(explanation->pauses) && explanation->pauses[i]; i++) {
		if (json)
			event_json__print(stdout, explanation->pauses[i]);
		else
			print_pause(explanation->pauses[i], stacks);
	}
}

void explanation__summarize(const struct explanation *explanation)
{
	if (!explanation->sum.pause_ns)
		return;
	fputs("  made of: ", stdout);
	pause__print_parts(&explanation->sum, stdout);
	printf("\n  to blame: %s\n", pause_part__name(pause__cause(&explanation->sum)));
}
