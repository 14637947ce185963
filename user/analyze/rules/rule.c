#include "user/analyze/rules/rule.h"

#define SUSPECT_LIMIT 5
#define CRITICAL_FACTOR 4

enum severity severity__of(int64_t amount, int64_t threshold)
{
	return amount / CRITICAL_FACTOR >= threshold ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

struct stretch finding__worst(struct finding *finding, const struct observation *seen,
			      struct flow flow)
{
	struct stretch worst = timeline__worst(&seen->timeline, flow, TRIAGE_STRETCH_NS);

	if (worst.count) {
		finding->time = worst.sum.start;
		finding__number(finding, "window", MEASURE_NS, worst.sum.ns);
	}
	return worst;
}

struct stretch finding__period(struct finding *finding, const struct observation *seen,
			       struct flow flow)
{
	struct stretch all = timeline__whole(&seen->timeline);

	if (all.count) {
		finding->time = all.sum.start;
		finding->period = (struct time_span){ all.sum.start, all.sum.ns };
		finding->weight = amount__scale(stretch__rate(&all, flow), NS_PER_SEC, all.sum.ns);
		finding__number(finding, "window", MEASURE_NS, all.sum.ns);
	}
	return all;
}

void finding__say_where(struct finding *finding, const char *lead, const struct stack *stack)
{
	const struct frame *method = stack__app_frame(stack);

	finding__blame(finding, stack);
	if (method)
		finding__say(finding, "%s %s", lead, method->name);
}

void finding__rank(struct finding *finding, const char *title, enum measure measure,
		   const struct tally *tally, enum tally_grouping grouping)
{
	struct tally_row rows[SUSPECT_LIMIT];
	size_t count = tally__rank(tally, grouping, NULL, rows, ARRAY_SIZE(rows));

	for (const struct tally_row *row = rows; row < rows + count; row++) {
		/* What is under a hundredth of the whole only distracts. */
		if (row->weight < tally->total / 100 || (!*row->name && !row->stack))
			continue;
		finding->ranking = title;
		finding->ranking_measure = measure;
		vec__push(&finding->suspects,
			  (struct suspect){ *row->name ? xstrdup(row->name) : NULL,
					    stack__ref(row->stack), row->weight });
	}
}

void finding__pause_parts(struct finding *finding, const struct observation *seen)
{
	const struct pause_event *parts = &seen->gc.parts;

	if (!parts->pause_ns)
		return;
	finding__number(finding, "pause_suspend", MEASURE_NS, parts->suspend_ns);
	finding__number(finding, "pause_work", MEASURE_NS, parts->work_ns);
	finding__number(finding, "pause_cpu_wait", MEASURE_NS, parts->cpu_wait_ns);
	finding__number(finding, "pause_throttled", MEASURE_NS, parts->throttled_ns);
	finding__number(finding, "pause_faults", MEASURE_NS, parts->fault_ns);
	finding__number(finding, "pause_other", MEASURE_NS, parts->other_ns);
	finding__number(finding, "pause_estimated", MEASURE_NS, seen->gc.estimated_ns ?: UNKNOWN);
}

bool pauses__owed_to(const struct observation *seen, int64_t part_ns)
{
	return part_ns > 0 && part_ns >= seen->gc.parts.pause_ns / 4;
}

int64_t observation__cores(const struct observation *seen)
{
	int64_t host = amount__scale(MAX(seen->host_cpus, 1), 1, PERMILLE);
	int64_t quota = seen->usage.cpu_limit_millicores;

	return quota > 0 ? MIN(quota, host) : host;
}
