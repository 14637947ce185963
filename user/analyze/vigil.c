#include "user/analyze/vigil.h"

#include <inttypes.h>

#include "base/log.h"
#include "user/analyze/window.h"

#define JUDGE_EVERY_NS NS_PER_SEC

struct vigil {
	const struct vigil_options *options;
	const struct thresholds *thresholds;
	struct window *window;
	int64_t next_judgement;

	const char *condition; /* the one that fired, or NULL */
	const struct process *process;
	int64_t fired_at;
};

struct vigil *vigil__new(const struct vigil_options *options, const struct thresholds *thresholds)
{
	struct vigil *vigil = xcalloc(1, sizeof(*vigil));

	vigil->options = options;
	vigil->thresholds = thresholds;
	vigil->window = window__new(options->before_ns, VIGIL_BYTE_LIMIT);
	return vigil;
}

void vigil__free(struct vigil *vigil)
{
	if (!vigil)
		return;
	window__free(vigil->window);
	process__unref(vigil->process);
	free(vigil);
}

static void fire(struct vigil *vigil, const char *condition, const struct process *process,
		 int64_t time)
{
	if (!condition || vigil->condition)
		return;
	vigil->condition = condition;
	vigil->process = process__ref(process);
	vigil->fired_at = time;
	window__hold(vigil->window);
	log__info("'%s' was met; watching for %s more", condition,
		  units__duration(vigil->options->after_ns).text);
}

void vigil__add(struct vigil *vigil, const struct event *event)
{
	window__add(vigil->window, event);
	if (!vigil->condition && event->process)
		fire(vigil, trigger__match_event(&vigil->options->trigger, event), event->process,
		     event__end(event));
}

static void look_for_findings(struct vigil *vigil)
{
	const struct trigger *trigger = &vigil->options->trigger;
	struct verdict verdict;
	struct triage *triage;
	struct event_sink sink;

	if (vigil->condition || !trigger__wants_findings(trigger))
		return;
	triage = triage__new(vigil->thresholds);
	sink = triage__sink(triage);
	window__replay_last(vigil->window, TRIAGE_STRETCH_NS, &sink);
	triage__conclude(triage, &verdict);
	vec_for_each(finding, &verdict.findings) {
		fire(vigil, trigger__match_finding(trigger, finding->kind), finding->process,
		     verdict.end);
		vec_for_each(symptom, &finding->symptoms)
			fire(vigil, trigger__match_finding(trigger, symptom->kind),
			     finding->process, verdict.end);
	}
	verdict__free(&verdict);
	triage__free(triage);
}

bool vigil__tick(struct vigil *vigil, int64_t now)
{
	if (now >= vigil->next_judgement) {
		look_for_findings(vigil);
		vigil->next_judgement = now + JUDGE_EVERY_NS;
	}
	return !vigil->condition || now - vigil->fired_at < vigil->options->after_ns;
}

void vigil__replay(struct vigil *vigil, const struct event_sink *sink)
{
	look_for_findings(vigil);
	window__replay(vigil->window, sink);
}

void vigil__annotate(const struct vigil *vigil, struct verdict *verdict)
{
	verdict->trigger = vigil->condition;
	if (vigil->condition)
		vec__push(&verdict->notes,
			  xasprintf("'%s' was met by %s (pid %" PRId64 ") at %s.", vigil->condition,
				    vigil->process->name, vigil->process->pid,
				    units__time_of_day(vigil->fired_at).text));
	else
		vec__push(&verdict->notes, xstrdup("No condition of --until was met: this is about "
						   "the last moments only."));
}
