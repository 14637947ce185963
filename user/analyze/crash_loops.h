/* An app that is restarted into the same crash again and again has one problem. */
#pragma once

#include "user/analyze/triage.h"

/* Leaves one finding for each such app and crash, which says how often it happened. */
void verdict__merge_crash_loops(struct verdict *verdict);
