/* The logical stack of a chain: its calls, with the frames of a thread that it blocks among them.
 */
#pragma once

#include "user/heap/chain_wire.h"
#include "user/heap/look.h"

/* Its frame and its location are references. */
struct await_frame {
	int32_t state;
	const struct frame *frame;
	const struct location *location;
};

struct site_frames {
	const struct frame *frame;
	bool is_own;
	uint64_t code, machine;		/* as in struct async_site */
	VEC(struct await_frame) awaits; /* those that were asked for */
};

struct chain_stacks {
	const struct look_helper *helper;
	VEC(struct site_frames) sites;
};

struct chain_stack {
	const struct stack *stack; /* a reference; NULL if it has no frame */
	const char *own_method;	   /* the app's innermost; it lasts until the next is read */
	int64_t tid;		   /* UNKNOWN unless a thread was seen blocked in it */
};

void chain_stacks__add_site(struct chain_stacks *stacks, const struct async_site *site);
/* Reads the steps of @chain from @bytes. */
struct chain_stack chain_stacks__read(struct chain_stacks *stacks, const struct async_chain *chain,
				      struct cursor *bytes);
void chain_stacks__free(struct chain_stacks *stacks);
