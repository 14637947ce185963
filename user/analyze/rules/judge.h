/* Runs every rule on one process, and folds symptoms into their causes. */
#pragma once

#include "user/analyze/rules/periods.h"

/* The subjects that the rule for @kind needs and @traced lacks. */
uint32_t judge__missing(enum finding_kind kind, uint32_t traced);
/* True if its rule runs with @traced, though perhaps not in full. */
bool judge__can_find(enum finding_kind kind, uint32_t traced);

/* What the rules want traced in this process, on top of triage__interest(). */
struct interest judge__wants(const struct observation *seen, const struct thresholds *limit);

bool judge__is_by_period(enum finding_kind kind);
/* Runs the rule for the kind of @blank, unless it is ignored or cannot be checked. */
void judge__kind(const struct observation *seen, const struct thresholds *limit, uint32_t traced,
		 struct finding *blank);

/* Appends to the findings and notes of @verdict. Without @periods, @seen is the only one. */
void judge__process(const struct observation *seen, const struct periods *periods,
		    const struct thresholds *limit, uint32_t traced, struct verdict *verdict);
