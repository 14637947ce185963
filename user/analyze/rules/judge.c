#include "user/analyze/rules/judge.h"

#include <inttypes.h>

static const struct rule *const rules[FINDING_KIND_COUNT] = {
#define FINDING(kind, name, ...) &name##_rule,
#include "user/analyze/findings.def"
#undef FINDING
};

uint32_t judge__missing(enum finding_kind kind, uint32_t traced)
{
	return rules[kind]->needs & ~traced;
}

bool judge__can_find(enum finding_kind kind, uint32_t traced)
{
	return !judge__missing(kind, traced | rules[kind]->can_spare);
}

struct interest judge__wants(const struct observation *seen, const struct thresholds *limit)
{
	struct interest all = { 0 };

	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		struct interest wanted;

		if (!rules[kind]->wants || limit->ignored & 1u << kind)
			continue;
		wanted = rules[kind]->wants(seen, limit);
		all.subjects |= wanted.subjects;
		all.stacks |= wanted.stacks;
	}
	return all;
}

/* The cause takes over the symptom's own symptoms, what it explains and how bad it is. */
static void fold(struct finding *cause, struct finding *symptom)
{
	vec__push(&cause->symptoms, (struct symptom){ symptom->kind, symptom->summary });
	vec_for_each(indirect, &symptom->symptoms)
		vec__push(&cause->symptoms, *indirect);
	cause->severity = MAX(cause->severity, symptom->severity);
	cause->explains |= symptom->explains;
	symptom->summary = NULL;
	symptom->symptoms.count = 0;
}

/* One without a period is about the whole observation. */
static bool coincide(const struct time_span *a, const struct time_span *b)
{
	return !a->duration_ns || !b->duration_ns ||
	       (amount__known(a->start / NS_PER_MS - b->start / NS_PER_MS) <
			b->duration_ns / NS_PER_MS &&
		amount__known(b->start / NS_PER_MS - a->start / NS_PER_MS) <
			a->duration_ns / NS_PER_MS);
}

/* Where two explain each other, the earlier kind is the cause. */
static void fold_all(struct finding found[FINDING_KIND_COUNT])
{
	struct finding *end = found + FINDING_KIND_COUNT;

	for (struct finding *cause = found; cause < end; cause++)
		for (struct finding *other = found; cause->summary && other < end; other++)
			if (other != cause && other->summary &&
			    cause->explains & 1u << other->kind &&
			    coincide(&cause->period, &other->period))
				fold(cause, other);
}

/* It is the last kind, so as a warning it follows whatever the process does wrong itself. */
static void put_own_faults_first(struct finding found[FINDING_KIND_COUNT])
{
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		if (kind != FINDING_CPU_STARVED && found[kind].summary)
			found[FINDING_CPU_STARVED].severity = SEVERITY_WARNING;
}

bool judge__is_by_period(enum finding_kind kind)
{
	return rules[kind]->by_period;
}

void judge__kind(const struct observation *seen, const struct thresholds *limit, uint32_t traced,
		 struct finding *blank)
{
	const struct rule *rule = rules[blank->kind];

	if (judge__can_find(blank->kind, traced) && !(limit->ignored & 1u << blank->kind) &&
	    !(rule->by_period && seen->startup.until))
		rule->judge(seen, limit, blank);
}

static void add_note(struct verdict *verdict, struct repeated_note *repeated,
		     const struct process *process, const char *note)
{
	if (repeated->processes++)
		return;
	repeated->at = verdict->notes.count;
	vec__push(&verdict->notes,
		  xasprintf("%s (pid %" PRId64 ") %s.", process->name, process->pid, note));
}

void judge__process(const struct observation *seen, const struct periods *periods,
		    const struct thresholds *limit, uint32_t traced, struct verdict *verdict)
{
	struct finding found[FINDING_KIND_COUNT];

	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		found[kind] = (struct finding){ kind, .time = verdict->start,
						.process = process__ref(seen->process) };
		if (periods && rules[kind]->by_period)
			periods__worst(periods, &found[kind]);
		else
			judge__kind(seen, limit, traced, &found[kind]);
	}
	fold_all(found);
	put_own_faults_first(found);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		if (found[kind].note)
			add_note(verdict, &verdict->near_misses[kind], seen->process,
				 found[kind].note);
		if (found[kind].summary)
			vec__push(&verdict->findings, found[kind]);
		else
			finding__release(&found[kind]);
	}
	if (seen->startup.until && !seen->exit) {
		char *note = xasprintf("was starting until %s; rates are judged from then on",
				       units__time_of_day(seen->startup.until).text);

		add_note(verdict, &verdict->start_ups, seen->process, note);
		free(note);
	}
}
