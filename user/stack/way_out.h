/* A rule for native code that has no unwind table, as in musl: follow it until it returns. */
#pragma once

#include "base/memory.h"
#include "user/stack/rule.h"

/* RULE_UNKNOWN if no return is found within a bound. Takes up to a millisecond: keep the result. */
struct unwind_rule way_out__rule(const struct memory *code, uint64_t pc);
