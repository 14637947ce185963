/*
 * One process, cut into overlapping periods of about TRIAGE_STRETCH_NS. A rule that judges a rate
 * sees one period at a time, so that its counts, rankings and stacks are all of the same moments.
 * The worst finding of each kind is kept. Start-up belongs to no period.
 */
#pragma once

#include "user/analyze/rules/rule.h"

struct periods;

/* Borrows @host and @limit. */
struct periods *periods__new(const struct process *process, const struct host_event *host,
			     const struct thresholds *limit);
void periods__free(struct periods *periods);
void periods__add(struct periods *periods, const struct event *event);

/* Fills in @blank with the worst of its kind so far, if there is one. */
void periods__worst(const struct periods *periods, struct finding *blank);
