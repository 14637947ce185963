/* The hottest methods of a profile. */
#include <uthash.h>

#include "user/analyze/profile.h"

struct tally {
	struct profile_method method;
	const struct profile_row *last_row; /* so that recursion counts once */
	UT_hash_handle hh;
};

static void tally_row(struct tally **tallies, const struct profile_row *row)
{
	size_t leaves = row->stack->frames[0]->kind == FRAME_TYPE ? 2 : 1;

	for (size_t i = 0; i < row->stack->depth; i++) {
		const struct frame *frame = row->stack->frames[i];
		struct tally *tally;

		HASH_FIND_PTR(*tallies, &frame, tally);
		if (!tally) {
			tally = xcalloc(1, sizeof(*tally));
			tally->method.frame = frame;
			HASH_ADD_PTR(*tallies, method.frame, tally);
		}
		if (i < leaves)
			total__add(&tally->method.self, row->weight);
		if (tally->last_row != row)
			total__add(&tally->method.total, row->weight);
		tally->last_row = row;
	}
}

static int hottest_first(const void *left, const void *right)
{
	const struct profile_method *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return COMPARE(b->total, a->total) ?: strcmp(a->frame->name, b->frame->name);
}

profile_methods profile__methods(const struct profile *profile, const struct process *process)
{
	profile_rows rows = profile__rows(profile);
	struct tally *tallies = NULL, *tally, *next;
	profile_methods methods = {};

	vec_for_each(row, &rows)
		if (!process || row->process == process)
			tally_row(&tallies, row);
	tally = tallies;
	HASH_CLEAR(hh, tallies);
	for (; tally; tally = next) {
		next = tally->hh.next;
		vec__push(&methods, tally->method);
		free(tally);
	}
	vec__sort(&methods, hottest_first);
	vec__free(&rows);
	return methods;
}
