/*
 * Frames and stacks are interned and counted: equal ones are the same pointer, and one that
 * nobody holds is freed. They belong to the main thread.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "user/model/location.h"

#define STACK_DEPTH_LIMIT 1024

enum frame_kind {
	FRAME_MANAGED,
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_GC,      /* the runtime, collecting */
	FRAME_JIT,     /* the runtime, compiling */
	FRAME_STUB,    /* a few instructions that the runtime generated */
	FRAME_UNKNOWN, /* its name starts with "[unknown" */
	FRAME_CUT,     /* "[truncated]": the last frame of a stack that does not reach its root */
	FRAME_TYPE,    /* not code: in a profile, the type that was allocated or thrown */
	FRAME_HOLDER,  /* not code: in a profile of a heap, a root or the objects of one type */
	FRAME_ROUTE,   /* not code: in a profile of requests, their method and route */
	FRAME_WAIT,    /* not code: in such a profile, what they wait for */
};

/* The name of the kernel frame on top of a thread that is off its CPU, but not asleep. */
#define PREEMPTED_FRAME "[waiting for a CPU]"

extern const char *const frame_kind_names[];

struct frame {
	enum frame_kind kind;
	const char *name;   /* Shop.Orders.Price(Int32) */
	const char *module; /* the assembly's simple name or the library's file name; may be "" */
	uint64_t id;	    /* from 1, and never used again */

	size_t references;
	uint64_t hash;
	size_t key_size;
	char key[];
};

struct stack {
	uint64_t id; /* from 1, and never used again */
	size_t depth;
	const struct frame *const *frames; /* leaf first */
	/* The stack of the same frames that has no locations, which may be this one. */
	const struct stack *plain;

	size_t references;
	uint64_t hash;
	const void *key[]; /* the frames of a plain one; else a location or NULL for each */
};

/* Collects borrowed frames, leaf first, with their locations. Set @depth to 0 to start. */
struct stack_builder {
	size_t depth;
	const struct frame *frames[STACK_DEPTH_LIMIT + 2];
	const struct location *locations[STACK_DEPTH_LIMIT + 2];
};

/* Each returns a reference for the caller to drop. A stack takes its own on its frames. */
const struct frame *frame__intern(enum frame_kind kind, const char *name, const char *module);
const struct stack *stack__intern(const struct frame *const *frames, size_t depth);
const struct stack *stack_builder__intern(const struct stack_builder *builder);

/* A full one ignores these. @location may be NULL. */
void stack_builder__add(struct stack_builder *builder, const struct frame *frame,
			const struct location *location);
void stack_builder__copy(struct stack_builder *builder, const struct stack *stack, size_t at);

/* Where the frame at @at is in its method; NULL if that is unknown, or was not asked for. */
static inline const struct location *stack__location(const struct stack *stack, size_t at)
{
	return stack->plain == stack ? NULL : stack->key[at];
}

/* Whether two of its frames are the same, at the same location. */
static inline bool stack__repeats(const struct stack *stack, size_t at, size_t other)
{
	return stack->frames[at] == stack->frames[other] &&
	       stack__location(stack, at) == stack__location(stack, other);
}

/* All of these accept NULL. */
const struct frame *frame__ref(const struct frame *frame);
void frame__unref(const struct frame *frame);
/* By name, since ids differ between a run and its replay. NULL comes first. */
int frame__compare(const struct frame *a, const struct frame *b);
/* The same, from the leaf on. Stacks that differ only in their locations are equal. */
int stack__compare(const struct stack *a, const struct stack *b);
const struct stack *stack__ref(const struct stack *stack);
void stack__unref(const struct stack *stack);

/* Managed code that is not part of .NET or ASP.NET Core, judged by its assembly. */
bool frame__is_app(const struct frame *frame);
/* The same, and neither generated nor part of a well-known library, such as Npgsql. */
bool frame__is_own(const struct frame *frame);
bool line_scope__covers(enum line_scope scope, const struct frame *frame);
/* A compiled regex or expression, or a serializer's accessor: it has no type, and no source. */
bool frame__is_generated(const struct frame *frame);

/* These two look only within stack__own_depth(). */
/* The frame to blame: the app's nearest the leaf, else any managed one, else NULL. */
const struct frame *stack__app_frame(const struct stack *stack);
/* The innermost that frame__is_own(), or NULL. @stack may be NULL. */
const struct frame *stack__own_frame(const struct stack *stack);
/* Either may be NULL. */
bool stack__holds(const struct stack *stack, const struct frame *frame);
/* Whether it reaches its root. False for NULL. */
bool stack__is_whole(const struct stack *stack);
/* Where stack__app_frame() is in its method, or NULL. Accepts NULL. */
const struct location *stack__app_location(const struct stack *stack);
/* A reference to @stack with its locations in the names of its frames: "Shop.Price() Shop.cs:12".
 */
const struct stack *stack__spell_lines(const struct stack *stack);
