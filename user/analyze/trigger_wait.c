#include "user/analyze/trigger_wait.h"

#include <inttypes.h>

#include "base/log.h"
#include "user/analyze/window.h"

#define JUDGE_EVERY_NS NS_PER_SEC

struct trigger_wait {
	const struct trigger_wait_options *options;
	const struct thresholds *thresholds;
	struct window *window;
	int64_t next_judgement;

	const char *condition; /* the one that fired, or NULL */
	const struct process *process;
	int64_t fired_at;
};

struct trigger_wait *trigger_wait__new(const struct trigger_wait_options *options,
				       const struct thresholds *thresholds)
{
	struct trigger_wait *waiting = xcalloc(1, sizeof(*waiting));

	waiting->options = options;
	waiting->thresholds = thresholds;
	waiting->window = window__new(options->before_ns, TRIGGER_WAIT_BYTE_LIMIT);
	return waiting;
}

void trigger_wait__free(struct trigger_wait *waiting)
{
	if (!waiting)
		return;
	window__free(waiting->window);
	process__unref(waiting->process);
	free(waiting);
}

static void fire(struct trigger_wait *waiting, const char *condition, const struct process *process,
		 int64_t time)
{
	if (!condition || waiting->condition)
		return;
	waiting->condition = condition;
	waiting->process = process__ref(process);
	waiting->fired_at = time;
	window__hold(waiting->window);
	log__info("'%s' was met; watching for %s more", condition,
		  units__duration(waiting->options->after_ns).text);
}

void trigger_wait__add(struct trigger_wait *waiting, const struct event *event)
{
	window__add(waiting->window, event);
	if (!waiting->condition && event->process)
		fire(waiting, trigger__match_event(&waiting->options->trigger, event),
		     event->process, event__end(event));
}

static void look_for_findings(struct trigger_wait *waiting)
{
	const struct trigger *trigger = &waiting->options->trigger;
	struct verdict verdict;
	struct triage *triage;
	struct event_sink sink;

	if (waiting->condition || !trigger__wants_findings(trigger))
		return;
	triage = triage__new(waiting->thresholds);
	sink = triage__sink(triage);
	window__replay_last(waiting->window, TRIAGE_STRETCH_NS, &sink);
	triage__conclude(triage, &verdict);
	vec_for_each(finding, &verdict.findings) {
		fire(waiting, trigger__match_finding(trigger, finding->kind), finding->process,
		     verdict.end);
		vec_for_each(symptom, &finding->symptoms)
			fire(waiting, trigger__match_finding(trigger, symptom->kind),
			     finding->process, verdict.end);
	}
	verdict__free(&verdict);
	triage__free(triage);
}

bool trigger_wait__tick(struct trigger_wait *waiting, int64_t now)
{
	if (now >= waiting->next_judgement) {
		look_for_findings(waiting);
		waiting->next_judgement = now + JUDGE_EVERY_NS;
	}
	return !waiting->condition || now - waiting->fired_at < waiting->options->after_ns;
}

void trigger_wait__replay(struct trigger_wait *waiting, const struct event_sink *sink)
{
	look_for_findings(waiting);
	window__replay(waiting->window, sink);
}

void trigger_wait__annotate(const struct trigger_wait *waiting, struct verdict *verdict)
{
	verdict->trigger = waiting->condition;
	if (waiting->condition)
		vec__push(&verdict->notes, xasprintf("'%s' was met by %s (pid %" PRId64 ") at %s.",
						     waiting->condition, waiting->process->name,
						     waiting->process->pid,
						     units__time_of_day(waiting->fired_at).text));
	else
		vec__push(&verdict->notes, xstrdup("No condition of --until was met: this is about "
						   "the last moments only."));
}
