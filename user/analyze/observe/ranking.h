/* Who is most to blame in a tally by name, id and stack. */
#pragma once

#include "user/model/tally.h"

struct tally_row {
	const char *name;	   /* never NULL */
	int64_t id;		   /* a pid or tid that goes with the name, or UNKNOWN */
	const struct stack *stack; /* of a group, its heaviest; may be NULL */
	int64_t weight;
};

/* The method of a row is its stack__app_frame(). By method alone, rows with no stack come last. */
enum tally_grouping {
	BY_NAME = 1,
	BY_METHOD = 2,
	BY_NAME_AND_METHOD = BY_NAME | BY_METHOD,
	BY_LINE = BY_METHOD | 4,
};

/* tally__add() for the rules: it skips what has no weight, and bounds names and sums. */
void tally__note(struct tally *tally, const char *name, int64_t id, const struct stack *stack,
		 int64_t weight);

/* The heaviest groups, of those called @name unless that is NULL. The rows borrow from @tally. */
size_t tally__rank(const struct tally *tally, enum tally_grouping grouping, const char *name,
		   struct tally_row *rows, size_t limit);
/* The first of those, or a row without weight. */
struct tally_row tally__top(const struct tally *tally, enum tally_grouping grouping);

/* True if over half of the weight is of rows whose method is one of the frames of @stack. */
bool tally__is_mostly_within(const struct tally *tally, const struct stack *stack);
/* The weight of the rows whose stack holds @frame. */
int64_t tally__under(const struct tally *tally, const struct frame *frame);
/* True if that is over half. @frame may be NULL. */
bool tally__is_mostly_under(const struct tally *tally, const struct frame *frame);
