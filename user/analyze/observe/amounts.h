/* Sums and ratios of numbers that may be unknown or, in a damaged recording, absurd. */
#pragma once

#include "base/clock.h"
#include "user/model/schema.h"

/* Small enough that a few hundred amounts can be added without a check. */
#define AMOUNT_LIMIT (1LL << 54)
#define PERMILLE 1000

static inline int64_t amount__known(int64_t amount)
{
	return MIN(MAX(amount, 0), AMOUNT_LIMIT);
}

static inline void amount__add(int64_t *sum, int64_t amount)
{
	*sum = amount__known(*sum + amount__known(amount));
}

/* @part * @scale / @whole, rounded, or UNKNOWN. */
static inline int64_t amount__scale(int64_t part, int64_t whole, int64_t scale)
{
	if (part < 0 || whole <= 0 || scale < 0)
		return UNKNOWN;
	return (int64_t)MIN((double)part * (double)scale / (double)whole + 0.5, AMOUNT_LIMIT);
}

static inline int64_t amount__share(int64_t part, int64_t whole)
{
	return amount__scale(part, whole, PERMILLE);
}
