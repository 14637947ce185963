/* Conditions to wait for, such as 'pause>200ms|crash|oom|finding'. All zeroes never fires. */
#pragma once

#include "user/analyze/finding.h"
#include "user/model/source.h"

/* For an option's help. */
#define TRIGGER_SYNTAX                                                                             \
	"pause>TIME, suspend>TIME, lock>TIME, heap>SIZE, rss>SIZE, exceptions>N/s, "               \
	"exception:TYPE, crash, oom, exit, finding or finding:KIND"

struct condition_type;

struct condition {
	const struct condition_type *type;
	char *text;	     /* as it was typed, for saying what fired */
	const char *pattern; /* within @text */
	int64_t number;
};

struct trigger {
	VEC(struct condition) conditions;
};

/* Adds conditions joined by '|' or ','. Returns NULL, or what is wrong with them. */
const char *trigger__add(struct trigger *trigger, const char *text);
void trigger__free(struct trigger *trigger);

/* The subjects that its conditions on events need. Findings need triage__interest(). */
uint32_t trigger__subjects(const struct trigger *trigger);
bool trigger__wants_findings(const struct trigger *trigger);
/* Whether it waits for a type of exception, so that no throw may go unseen. */
bool trigger__wants_every_throw(const struct trigger *trigger);

/* Each returns the text of the first condition that is met, or NULL. */
const char *trigger__match_event(const struct trigger *trigger, const struct event *event);
const char *trigger__match_finding(const struct trigger *trigger, enum finding_kind kind);
