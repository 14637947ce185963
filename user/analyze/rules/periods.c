#include "user/analyze/rules/periods.h"

#include "user/analyze/rules/judge.h"

#define PERIOD_NS (TRIAGE_STRETCH_NS - NS_PER_SEC / 2)
/* A run of the default length ends a little late, and is still one period. */
#define FIRST_PERIOD_NS (TRIAGE_STRETCH_NS + 3 * NS_PER_SEC / 2)

struct period {
	struct observation seen;
	int64_t ns;
};

struct periods {
	const struct host_event *host;
	const struct thresholds *limit;
	struct period *older, *newer; /* the newer begins when the older is half over */
	bool past_first;
	struct finding worst[FINDING_KIND_COUNT];
};

static struct period *period__new(const struct process *process, const struct periods *periods)
{
	struct period *period = xcalloc(1, sizeof(*period));

	observation__init(&period->seen, process, periods->host, periods->limit);
	return period;
}

static void period__free(struct period *period)
{
	if (period)
		observation__release(&period->seen);
	free(period);
}

static void period__add(struct period *period, const struct event *event)
{
	if (!period)
		return;
	observation__add(&period->seen, event);
	if (event->kind == EVENT_COUNTERS)
		amount__add(&period->ns, event->counters.interval_ns);
}

struct periods *periods__new(const struct process *process, const struct host_event *host,
			     const struct thresholds *limit)
{
	struct periods *periods = xcalloc(1, sizeof(*periods));

	periods->host = host;
	periods->limit = limit;
	periods->older = period__new(process, periods);
	return periods;
}

void periods__free(struct periods *periods)
{
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		finding__release(&periods->worst[kind]);
	period__free(periods->older);
	period__free(periods->newer);
	free(periods);
}

static bool is_worse(const struct finding *finding, const struct finding *than)
{
	if (!finding->summary || !than->summary)
		return finding->summary || (!than->summary && finding->note);
	return finding->severity != than->severity ? finding->severity > than->severity
						   : finding->weight > than->weight;
}

static void judge_older(const struct periods *periods, struct finding *blank)
{
	judge__kind(&periods->older->seen, periods->limit, periods->host->subjects, blank);
}

static void end_older(struct periods *periods, const struct process *process)
{
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		struct finding found = { kind, .process = process__ref(process) };

		if (judge__is_by_period(kind))
			judge_older(periods, &found);
		if (is_worse(&found, &periods->worst[kind])) {
			finding__release(&periods->worst[kind]);
			periods->worst[kind] = found;
		} else {
			finding__release(&found);
		}
	}
	period__free(periods->older);
	periods->older = periods->newer ?: period__new(process, periods);
	periods->newer = NULL;
	periods->past_first = true;
}

static bool bears_on_rates(const struct event *event)
{
	enum event_kind kind = event->kind;

	if (kind == EVENT_THREAD)
		return event->thread.state == THREAD_RUNNING;
	return kind == EVENT_PROCESS || kind == EVENT_COUNTERS || kind == EVENT_GC ||
	       kind == EVENT_PAUSE || kind == EVENT_JIT || kind == EVENT_EXCEPTION ||
	       kind == EVENT_THROWS || kind == EVENT_ALLOC || kind == EVENT_SAMPLE;
}

void periods__add(struct periods *periods, const struct event *event)
{
	if (!bears_on_rates(event))
		return;
	period__add(periods->older, event);
	period__add(periods->newer, event);
	if (event->kind != EVENT_COUNTERS)
		return;
	if (periods->older->seen.startup.until) {
		period__free(periods->older);
		period__free(periods->newer);
		periods->older = period__new(event->process, periods);
		periods->newer = NULL;
	}
	if (periods->older->ns >= (periods->past_first ? PERIOD_NS : FIRST_PERIOD_NS))
		end_older(periods, event->process);
	if (!periods->newer && periods->older->ns >= PERIOD_NS / 2)
		periods->newer = period__new(event->process, periods);
}

void periods__worst(const struct periods *periods, struct finding *blank)
{
	const struct finding *earlier = &periods->worst[blank->kind];

	judge_older(periods, blank);
	if (!is_worse(earlier, blank))
		return;
	finding__release(blank);
	*blank = finding__copy(earlier);
}
