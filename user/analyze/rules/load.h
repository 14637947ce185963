/* Where the CPU goes, and whether that follows from another finding or leads to it. */
#pragma once

#include "user/analyze/rules/rule.h"

/* The method with the most CPU time, together with its lambdas and local functions. */
struct hot_method {
	struct tally samples;	   /* without those that only move data through a socket */
	const struct stack *stack; /* at its heaviest line; may be NULL */
	int64_t load;		   /* in thousandths of a core */
	int64_t share;	     /* of the samples that have a stack, but for the tiered compiler's */
	int64_t transfer_ns; /* moving data through sockets, in any method */
};

struct hot_method hot_method__find(const struct observation *seen);
void hot_method__free(struct hot_method *hot);
/* True if it makes most of @allocations, and its own computing costs far more than collecting. */
bool hot_method__outweighs(const struct hot_method *hot, const struct observation *seen,
			   const struct tally *allocations);

/*
 * For a cause whose work is done in frames with one of @marks in their names: the CPU and GC
 * trouble that comes from that work. @marks ends in NULL.
 */
void finding__explain_load(struct finding *finding, const struct observation *seen,
			   const struct stretch *period, const char *const *marks);
/* For a cause that makes @allocations in the blamed stack: the CPU that making them takes. */
void finding__explain_allocating(struct finding *finding, const struct observation *seen,
				 const struct tally *allocations);
