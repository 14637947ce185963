/* The stacks of a page, as a tree in which they share their callers. Zeroes are empty. */
#pragma once

#include "base/json.h"
#include "user/export/numbering.h"
#include "user/model/stack.h"

struct stack_table {
	struct numbering frames; /* each holds a reference */
	struct numbering nodes;
	size_t bytes; /* about what it will take in the page */
};

/* The number by which the page knows @stack. 0 stands for none. */
int64_t stack_table__add(struct stack_table *table, const struct stack *stack);
/* Writes the member "stacks": a StackData of web/call_tree.js. */
void stack_table__write(const struct stack_table *table, struct json *json);
void stack_table__free(struct stack_table *table);
