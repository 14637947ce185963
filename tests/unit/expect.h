/* Assertions on what triage concluded. */
#pragma once

#include "user/analyze/triage.h"

/* Returns the only finding, which must be of @kind and have @words in its summary. */
const struct finding *expect__only_finding(const struct verdict *verdict, enum finding_kind kind,
					   const char *words);
void expect__no_finding(const struct verdict *verdict);
