/* Unwinds native code that has no table, as in musl, by following it to a return. */
#pragma once

#include "base/memory.h"
#include "user/stack/rule.h"

/* RULE_UNKNOWN if no return is found within a bound. Takes up to a millisecond: keep the result. */
struct unwind_rule return_search__rule(const struct memory *code, uint64_t pc);
