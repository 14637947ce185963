#include "user/analyze/profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/analyze/alloc_bias.h"
#include "user/analyze/bins.h"
#include "user/analyze/losses.h"

enum {
	WEIGHT,
	COUNT
};

static const struct bin_column columns[] = { [WEIGHT] = { "weight" }, [COUNT] = { "count" }, {} };

struct profile {
	struct profile_options options;
	struct profile_totals totals;
	struct bins bins;
	struct losses losses;
	VEC(char *) notes;
	int64_t idle_weight, guessed_weight, given_back;
	struct alloc_bias alloc_bias;
	int64_t kernel_count; /* of the events that happened, where the kernel counts them */
};

struct profile *profile__new(struct profile_options options)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->options = options;
	profile->totals.rows = options.rows;
	profile->totals.measure = &profile_measures[options.kind];
	profile->bins = bins__make(
		(struct bin_layout){ columns, options.stack_limit ?: PROFILE_STACK_LIMIT });
	return profile;
}

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	bins__free(&profile->bins);
	losses__free(&profile->losses);
	vec_for_each(note, &profile->notes)
		free(*note);
	vec__free(&profile->notes);
	free(profile);
}

void profile__add(struct profile *profile, const struct process *process, const struct stack *stack,
		  int64_t count, int64_t weight)
{
	/* Any event without a stack has the placeholder. */
	stack = profile_measure__stack(&(struct event){ .kind = EVENT_SAMPLE, .stack = stack });
	bins__add(&profile->bins, (struct tally_key){ process, stack }, (struct time_span){},
		  (int64_t[]){ [WEIGHT] = MAX(weight, 0), [COUNT] = MAX(count, 0) });
	stack__unref(stack);
	total__add(&profile->totals.count, count);
	total__add(&profile->totals.weight, weight);
}

void profile__add_note(struct profile *profile, char *text)
{
	vec__push(&profile->notes, text);
}

void profile__set_span(struct profile *profile, int64_t start, int64_t end)
{
	profile->totals.start = start;
	profile->totals.end = end;
}

static void take_counters(struct profile *profile, const struct event *event)
{
	int64_t end = event->time;

	total__add(&end, event->counters.interval_ns);
	profile->totals.end = MAX(profile->totals.end, end);
	if (profile->options.kind == PROFILE_EXCEPTIONS)
		total__add(&profile->kernel_count, event->counters.exception_count);
	if (profile->options.kind == PROFILE_LOCK)
		total__add(&profile->kernel_count, event->counters.lock_count);
}

/* A part of a recording can release more than was kept within it, which is then not subtracted. */
static void take_growth(struct profile *profile, const struct event *event)
{
	const struct unmanaged_event *change = &event->unmanaged;
	struct tally_key key = { event->process,
				 profile_measure__view(event, profile->options.plumbing,
						       profile->options.lines) };
	int64_t released;

	if (change->kept_bytes > 0)
		profile__add(profile, key.process, key.stack, change->samples, change->kept_bytes);
	released = tally__subtract(&profile->bins.series, key, change->released_bytes);
	profile->totals.weight -= MIN(released, profile->totals.weight);
	total__add(&profile->given_back, released);
	total__add(&profile->given_back, change->churn_bytes);
	stack__unref(key.stack);
}

void profile__handle(struct profile *profile, const struct event *event)
{
	int64_t weight = profile_measure__weigh(profile->options.kind, event);
	const struct stack *stack;

	if (!profile->totals.start)
		profile->totals.start = event->time;
	profile->totals.end = MAX(profile->totals.end, event->time);
	if (event->kind == EVENT_HOST)
		profile->totals.sample_hz = MAX(event->host.sample_hz, 0);
	if (event->kind == EVENT_LOST)
		losses__add(&profile->losses, event->process, &event->lost);
	if (event->kind == EVENT_COUNTERS)
		take_counters(profile, event);
	if (event->kind == EVENT_UNMANAGED && profile->options.kind == PROFILE_UNMANAGED)
		take_growth(profile, event);
	if (weight < 0)
		return;
	if (profile_measure__is_idle(event) && !profile->options.idle) {
		total__add(&profile->idle_weight, weight);
		return;
	}
	alloc_bias__add(&profile->alloc_bias, event);
	if (event->kind == EVENT_SAMPLE && event->sample.guessed > 0)
		total__add(&profile->guessed_weight, weight);
	stack = profile_measure__view(event, profile->options.plumbing, profile->options.lines);
	profile__add(profile, event->process, stack,
		     event->kind == EVENT_REQUEST_SAMPLE ? event->request_sample.count : 1, weight);
	stack__unref(stack);
}

const struct profile_totals *profile__totals(const struct profile *profile)
{
	return &profile->totals;
}

static int compare_processes(const struct profile_row *a, const struct profile_row *b)
{
	return COMPARE(a->process ? a->process->id : UINT32_MAX,
		       b->process ? b->process->id : UINT32_MAX);
}

static int by_process_then_weight(const void *left, const void *right)
{
	const struct profile_row *a = left, *b = right;

	return compare_processes(a, b) ?: COMPARE(b->weight, a->weight)
		       ?: stack__compare(a->stack, b->stack) ?: COMPARE(a->stack->id, b->stack->id);
}

static int by_process_then_stack(const void *left, const void *right)
{
	const struct profile_row *a = left, *b = right;

	return compare_processes(a, b) ?: COMPARE(a->stack->id, b->stack->id);
}

profile_rows profile__located_rows(const struct profile *profile)
{
	profile_rows rows = {};

	bins_for_each(series, &profile->bins) {
		const int64_t *values = bins__cell(&profile->bins, series, 0)->values;

		if (values[WEIGHT] && !series->entry.weight) /* all of it was released */
			continue;
		vec__push(&rows,
			  (struct profile_row){ series->entry.key.process, series->entry.key.stack,
						values[COUNT], series->entry.weight });
	}
	vec__sort(&rows, by_process_then_weight);
	return rows;
}

profile_rows profile__rows(const struct profile *profile)
{
	profile_rows rows = profile__located_rows(profile);
	size_t kept = 0;

	vec_for_each(row, &rows)
		row->stack = row->stack->plain;
	vec__sort(&rows, by_process_then_stack);
	vec_for_each(row, &rows) {
		struct profile_row *last = kept ? &rows.items[kept - 1] : NULL;

		if (last && last->process == row->process && last->stack == row->stack) {
			total__add(&last->count, row->count);
			total__add(&last->weight, row->weight);
		} else {
			rows.items[kept++] = *row;
		}
	}
	rows.count = kept;
	vec__sort(&rows, by_process_then_weight);
	return rows;
}

void profile__notes(const struct profile *profile, void (*note)(void *context, const char *text),
		    void *context)
{
	const struct profile_measure *measure = profile->totals.measure;
	int64_t merged = bins__merged_weight(&profile->bins);
	VEC(char *) notes = {};

	vec_for_each(text, &profile->notes)
		vec__push(&notes, xstrdup(*text));
	vec_for_each(loss, &profile->losses.all)
		vec__push(&notes, loss__describe(loss));
	if (profile->kernel_count > profile->totals.count)
		vec__push(&notes,
			  xasprintf("Sampled: this holds %s of %s %s.",
				    units__count(profile->totals.count).text,
				    units__count(profile->kernel_count).text, measure->counted));
	if (profile->options.kind == PROFILE_UNMANAGED)
		vec__push(&notes, xstrdup("Estimated: new pages that were still held at the end, "
					  "by the stack that first touched them, even if malloc "
					  "has since handed them on."));
	if (profile->options.kind == PROFILE_HEAP_GROWTH)
		vec__push(&notes, xstrdup("Left out: what shrank, so this can exceed the growth of "
					  "the heap."));
	if (profile->given_back)
		vec__push(&notes, xasprintf("Left out: %s that was touched and given back.",
					    units__bytes(profile->given_back).text));
	if (profile->idle_weight)
		vec__push(&notes,
			  xasprintf("Hidden: %s of threads that were waiting for work.",
				    profile_measure__format(measure, profile->idle_weight).text));
	if (profile->guessed_weight)
		vec__push(
			&notes,
			xasprintf("Guessed: %s of waits had no stack, and is shared out among like "
				  "waits that were picked at random.",
				  profile_measure__format(measure, profile->guessed_weight).text));
	if (profile->alloc_bias.corrected_bytes || profile->alloc_bias.uncorrected_bytes)
		vec__push(&notes, alloc_bias__note(&profile->alloc_bias));
	if (merged)
		vec__push(&notes, xasprintf("Merged: to bound memory, %s in rare stacks has "
					    "[merged] in place of some frames.",
					    profile_measure__format(measure, merged).text));
	vec_for_each(text, &notes) {
		note(context, *text);
		free(*text);
	}
	vec__free(&notes);
}

char *profile__process_label(char out[PROFILE_LABEL_SIZE], const struct process *process)
{
	if (process)
		snprintf(out, PROFILE_LABEL_SIZE, "%.128s (%" PRId64 ")", process->name,
			 process->pid);
	else
		snprintf(out, PROFILE_LABEL_SIZE, "[other processes]");
	return out;
}
