/* cmocka, after the headers that it expects its user to include. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Seeded xorshift, so that a property test fails the same way every time. @state is not 0. */
static inline uint64_t unit__random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}
