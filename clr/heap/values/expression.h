/* What a user types to name a value: Shop.Orders.Cache["a"].Lines[3], or 0x7f3c10.Name. */
#pragma once

#include "base/vec.h"

struct expression_step {
	char *text; /* a name, or what is between the brackets */
	bool is_index;
	int end; /* where it ends in the expression's text */
};

struct expression {
	char *text;
	uint64_t address; /* if it starts with one, which is then the first step */
	VEC(struct expression_step) steps;
};

/* Returns NULL, or what is wrong with @text. Either way, free it. */
const char *expression__parse(struct expression *expression, const char *text);
void expression__free(struct expression *expression);

/*
 * The first @count steps as a pattern for a type: Shelf`1<int, Shop.Item>+Label becomes
 * Shelf<int,Item>.Label. Free the result.
 */
char *expression__type(const struct expression *expression, size_t count);

/* Why an expression names nothing, and what might have been meant. */
struct no_match {
	char *text;
	VEC(char *) candidates;
};

void no_match__free(struct no_match *no_match);
