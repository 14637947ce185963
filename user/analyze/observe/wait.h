/* What a sleeping thread waits for, judged by the calls between the app's code and the kernel. */
#pragma once

#include "user/model/stack.h"

enum wait_kind {
	WAIT_NONE,     /* it runs, or is idle, or its stack says nothing */
	WAIT_RUNTIME,  /* for a GC or the JIT */
	WAIT_FOR_WORK, /* by design: a queue's consumer, or Main waiting for the end */
	WAIT_OTHER,    /* a sleep, I/O, an event */
	WAIT_TASK,
	WAIT_SEMAPHORE, /* which may be a lock or a signal */
	WAIT_LOCK,
};

struct wait {
	enum wait_kind kind;
	const char *call; /* the method that the app blocks in; lives as long as the stack */
	bool may_be_gc;	  /* the wait for a GC to end looks the same */
	bool is_reported; /* of a kind that ends in an EVENT_LOCK */
};

struct wait wait__of(const struct stack *stack);
bool frame__is_entry_point(const struct frame *frame);
/* Whether the app's innermost line is known to call @callee: see location__keeps_calls(). */
bool stack__line_calls(const struct stack *stack, const char *callee);
bool stack__is_collecting(const struct stack *stack);
