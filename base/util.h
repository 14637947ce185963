/* What every file needs: allocation that cannot fail, and a few macros. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))

extern const char clrbpf_version[];

/*
 * These end the program when memory runs out, which is safe: the guardian then restores the
 * targets. A size that comes from a target or a recording must be bounded first.
 */
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrndup(const char *text, size_t max);
NEVER_NULL PRINTF_LIKE(1, 2) char *xasprintf(const char *format, ...);
/* NULL stays NULL. */
char *xstrdup(const char *text);

/* Adds an amount to a total. A negative amount is an unknown one; the total never wraps. */
static inline void total__add(int64_t *total, int64_t amount)
{
	if (amount > 0 && __builtin_add_overflow(*total, amount, total))
		*total = INT64_MAX;
}

/* For qsort(): negative, zero or positive. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort() and bsearch() over uint64_t, or over structs by a first member of that type. */
static inline int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Closes *fd unless it is negative, and sets it to -1. */
void close_fd(int *fd);

#define HASH_SEED 0xcbf29ce484222325ULL
uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);
