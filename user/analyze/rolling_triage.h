/* Triage's rules on the last five to ten seconds of one process, for a view that stays open. */
#pragma once

#include "user/analyze/triage.h"

struct rolling_triage;

/* @host says what is traced all the time. Events of other subjects are ignored. */
struct rolling_triage *rolling_triage__new(const struct process *process,
					   const struct host_event *host);
/* Accepts NULL. */
void rolling_triage__free(struct rolling_triage *triage);

/* Takes every event of the process. */
void rolling_triage__add(struct rolling_triage *triage, const struct event *event);
/* Fills in only the findings of @verdict. Use verdict__free(). */
void rolling_triage__conclude(const struct rolling_triage *triage, struct verdict *verdict);
