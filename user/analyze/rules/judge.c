#include "user/analyze/rules/judge.h"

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

		if (!rules[kind]->wants)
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

/* Where two explain each other, the earlier kind is the cause. */
static void fold_all(struct finding found[FINDING_KIND_COUNT])
{
	struct finding *end = found + FINDING_KIND_COUNT;

	for (struct finding *cause = found; cause < end; cause++)
		for (struct finding *other = found; cause->summary && other < end; other++)
			if (other != cause && other->summary && cause->explains & 1u << other->kind)
				fold(cause, other);
}

void judge__process(const struct observation *seen, const struct thresholds *limit, uint32_t traced,
		    struct verdict *verdict)
{
	struct finding found[FINDING_KIND_COUNT];

	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		found[kind] = (struct finding){ kind, .time = verdict->start,
						.process = process__ref(seen->process) };
		if (judge__can_find(kind, traced))
			rules[kind]->judge(seen, limit, &found[kind]);
	}
	fold_all(found);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		if (found[kind].summary)
			vec__push(&verdict->findings, found[kind]);
		else
			finding__release(&found[kind]);
	}
}
