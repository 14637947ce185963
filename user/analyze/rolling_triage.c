#include "user/analyze/rolling_triage.h"

#include "user/analyze/rules/judge.h"

/* An observation cannot forget, so two overlap by half, and the older one is judged. */
struct rolling_triage {
	struct host_event host; /* without its text */
	struct observation older, newer;
	int64_t newer_ns;
};

struct rolling_triage *rolling_triage__new(const struct process *process,
					   const struct host_event *host)
{
	struct rolling_triage *triage = xcalloc(1, sizeof(*triage));

	triage->host = (struct host_event){ .cpus = host->cpus,
					    .memory_bytes = host->memory_bytes,
					    .subjects = MAX(host->subjects, 0) };
	observation__init(&triage->older, process, host, &thresholds_default);
	observation__init(&triage->newer, process, host, &thresholds_default);
	return triage;
}

void rolling_triage__free(struct rolling_triage *triage)
{
	if (!triage)
		return;
	observation__release(&triage->older);
	observation__release(&triage->newer);
	free(triage);
}

void rolling_triage__add(struct rolling_triage *triage, const struct event *event)
{
	uint32_t subjects = event_kind__subjects(event->kind);

	if (subjects && !(subjects & triage->host.subjects))
		return;
	observation__add(&triage->older, event);
	observation__add(&triage->newer, event);
	if (event->kind != EVENT_COUNTERS)
		return;
	total__add(&triage->newer_ns, event->counters.interval_ns);
	if (triage->newer_ns < TRIAGE_STRETCH_NS / 2)
		return;
	observation__release(&triage->older);
	triage->older = triage->newer;
	observation__init(&triage->newer, event->process, &triage->host, &thresholds_default);
	triage->newer_ns = 0;
}

void rolling_triage__conclude(const struct rolling_triage *triage, struct verdict *verdict)
{
	*verdict = (struct verdict){ 0 };
	judge__process(&triage->older, NULL, &thresholds_default, triage->host.subjects, verdict);
}
