/*
 * From a stream of events to what is wrong, worst first. Memory is bounded for each process.
 *
 *	triage = triage__new(NULL);
 *	triage__add(triage, event); ...
 *	triage__conclude(triage, &verdict);
 */
#pragma once

#include "user/analyze/finding.h"
#include "user/analyze/thresholds.h"
#include "user/model/source.h"

/* Rates are judged over the worst stretch of this length, however long the stream is. */
#define TRIAGE_STRETCH_NS (10 * NS_PER_SEC)
#define TRIAGE_SAMPLE_HZ 49

/* A note that holds for several processes is written out for the first. */
struct repeated_note {
	size_t at, processes;
};

struct verdict {
	VEC(struct finding) findings; /* worst first */
	int64_t start, end;
	size_t processes;    /* how many were observed. With none, nothing may be called healthy. */
	const char *trigger; /* the condition that it was drawn up for, or NULL; borrowed */
	bool checked[FINDING_KIND_COUNT];
	VEC(char *) unobserved; /* sentences: what could not be seen. They quote targets. */
	VEC(char *) notes;	/* sentences: what was seen and is no finding */
	struct repeated_note near_misses[FINDING_KIND_COUNT], start_ups;
};

/* All that a rule may want in one process: see triage__follow_up(). */
#define TRIAGE_FOLLOW_UPS                                                                          \
	(SUBJECT_PEERS | SUBJECT_AWAITS | SUBJECT_REQUESTS | SUBJECT_UNMANAGED | SUBJECT_HEAP |    \
	 SUBJECT_RESOURCES | SUBJECT_ASSEMBLIES)

struct triage;

/* What to trace so that every rule can be checked. */
struct interest triage__interest(void);

/* Copies @thresholds. NULL stands for the defaults. */
struct triage *triage__new(const struct thresholds *thresholds);
void triage__free(struct triage *triage);

void triage__add(struct triage *triage, const struct event *event);
struct event_sink triage__sink(struct triage *triage);
/* Has @source trace what the rules want in each process. Between polls; not for a recording. */
void triage__follow_up(struct triage *triage, struct source *source);

/* Judges what was added so far; more may follow. The verdict does not depend on @triage. */
void triage__conclude(const struct triage *triage, struct verdict *verdict);
void verdict__free(struct verdict *verdict);

void verdict__print(const struct verdict *verdict, FILE *out, bool colour);
/* A `finding` line for each, then a `verdict` line. */
void verdict__print_json(const struct verdict *verdict, FILE *out);
/* The members of that last line. The caller opens and closes the object. */
void verdict__json(const struct verdict *verdict, struct json *json);
