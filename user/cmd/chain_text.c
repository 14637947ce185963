#include "user/cmd/chain_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

/* A run of the libraries' frames shows this many at the end where the app called it. */
#define CALLED_FRAMES 1
#define FOLDED_FRAMES_LEAST 2
#define FRAMES_WITHOUT_APP 4

static void print_frame(FILE *out, const struct stack *stack, size_t at, size_t repeats)
{
	const struct location *location = stack__location(stack, at);

	fputs("    ", out);
	/* Without a line, the number of the await says more than an offset would. */
	location__print(out, stack->frames[at]->name, location && location->line ? location : NULL);
	if (repeats > 1)
		fprintf(out, " (%zu times)", repeats);
	fputc('\n', out);
}

static void print_frames(FILE *out, const struct stack *stack, size_t first, size_t end)
{
	for (size_t at = first, next; at < end; at = next) {
		for (next = at + 1; next < end && stack__repeats(stack, at, next);)
			next++;
		print_frame(out, stack, at, next - at);
	}
}

static void print_folded(FILE *out, const struct stack *stack, size_t first, size_t end)
{
	if (end - first < FOLDED_FRAMES_LEAST)
		print_frames(out, stack, first, end);
	else
		fprintf(out, "    [%zu frames of libraries]\n", end - first);
}

static void print_stack(FILE *out, const struct chain_group *group, bool with_all_frames)
{
	const struct stack *stack = group->first->stack;

	for (size_t at = 0, end; stack && at < stack->depth; at = end) {
		bool is_own = frame__is_own(stack->frames[at]);
		size_t kept;

		for (end = at + 1;
		     end < stack->depth && frame__is_own(stack->frames[end]) == is_own;)
			end++;
		if (is_own || with_all_frames) {
			print_frames(out, stack, at, end);
		} else if (!group->own) {
			kept = MIN(FRAMES_WITHOUT_APP, end);
			print_frames(out, stack, 0, kept);
			print_folded(out, stack, kept, end);
		} else {
			kept = at ? 0 : CALLED_FRAMES;
			print_folded(out, stack, at, end - kept);
			print_frames(out, stack, end - kept, end);
		}
	}
}

static void print_requests(FILE *out, const struct chain_group *group)
{
	const struct request_event *oldest = &group->first->request;

	if (group->oldest_ns >= 0 && group->count > 1)
		fprintf(out, ", for %s to %s", units__duration(group->youngest_ns).text,
			units__duration(group->oldest_ns).text);
	else if (group->oldest_ns >= 0)
		fprintf(out, ", for %s", units__duration(group->oldest_ns).text);
	if (group->gone_count)
		fprintf(out, ", %s whose client has gone", units__count(group->gone_count).text);
	if (oldest->path) {
		fputs(group->count > 1 ? "; the oldest is for " : "; it is for ", out);
		text__print(out, oldest->path);
	}
}

static void print_group(FILE *out, const struct chain_group *group, bool with_all_frames)
{
	bool is_request = group->first->kind == EVENT_REQUEST;
	char route[ROUTE_LABEL_SIZE];

	route__label(route, group->request_method, group->route);
	fprintf(out, "\n  %s ", units__count(group->count).text);
	if (is_request) {
		text__print(out, route);
		print_requests(out, group);
		fputs("\n  ", out);
	}
	fputs(group->is_idle ? "idle, waiting for " : "waiting for ", out);
	text__print(out, group->wait->text ?: "something unknown");
	if (!is_request && group->request_method) {
		fputs(", in ", out);
		text__print(out, route);
	}
	if (group->first->tid > 0)
		fprintf(out,
			group->count > 1 ? "; each blocks a thread, such as %" PRId64
					 : "; it blocks thread %" PRId64,
			group->first->tid);
	fputc('\n', out);
	print_stack(out, group, with_all_frames);
}

static void print_heading(FILE *out, const struct chain_look *look, bool with_idle)
{
	const struct chains_event *summary = &look->summary->chains;
	const char *plural = summary->count == 1 ? "" : "s";

	text__print(out, look->process->name);
	fprintf(out, " (%" PRId64 ") at %s: %s ", look->process->pid,
		units__time_of_day(look->summary->time).text, units__count(summary->count).text);
	if (look->summary->kind == EVENT_REQUESTS)
		fprintf(out, "request%s in flight", plural);
	else
		fprintf(out, "pending async call%s", plural);
	if (look->summary->kind == EVENT_AWAITS && summary->idle_count > 0)
		fprintf(out, ", and %s idle%s", units__count(summary->idle_count).text,
			with_idle ? "" : " (--idle shows those)");
	fputc('\n', out);
}

static void print_notes(FILE *out, const struct chain_look *look)
{
	const struct chains_event *summary = &look->summary->chains;
	bool lacks_ages = false;

	vec_for_each(group, &look->groups)
		lacks_ages |= group->first->kind == EVENT_REQUEST && group->oldest_ns < 0;
	if (lacks_ages)
		fputs("\nAges are unknown: an app notes them only if it has a logger or a "
		      "tracer.\n",
		      out);
	if (summary->torn > 0)
		fprintf(out, "\nLeft out: %s that ended, or kept changing, while being read.\n",
			units__count(summary->torn).text);
	if (summary->incomplete) {
		fputs("\nIncomplete: ", out);
		text__print(out, summary->incomplete);
		fputs(".\n", out);
	}
}

void chain_text__print(FILE *out, const struct chain_look *look,
		       const struct chain_printout *printout)
{
	int64_t left_out = 0;
	size_t groups = 0;

	print_heading(out, look, printout->with_idle);
	vec_for_each(group, &look->groups) {
		if (group->is_idle && !printout->with_idle)
			continue;
		if (++groups <= printout->top)
			print_group(out, group, printout->with_all_frames);
		else
			total__add(&left_out, group->count);
	}
	if (groups > printout->top)
		fprintf(out, "\n  %s more, in %zu smaller groups (--top shows those)\n",
			units__count(left_out).text, groups - printout->top);
	print_notes(out, look);
}
