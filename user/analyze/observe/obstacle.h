/* What holds a thread up, where its stack says more than that it waits. */
#pragma once

#include "user/model/stack.h"

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_SPIN_LOCK,
	OBSTACLE_SOCKET_READ,
	/* From here on, a thread never waits by design. */
	OBSTACLE_FULL_QUEUE,
	OBSTACLE_FULL_LOG_QUEUE,
	OBSTACLE_OTHER_THREADS,
	OBSTACLE_END_OF_PIPE,
	OBSTACLE_CHILD,
	OBSTACLE_FILE,
	OBSTACLE_FULL_SOCKET,
	OBSTACLE_FULL_PIPE,
	OBSTACLE_FULL_CONSOLE,
	OBSTACLE_COUNT,
};

static inline bool obstacle__is_output(enum obstacle obstacle)
{
	return obstacle == OBSTACLE_FULL_LOG_QUEUE || obstacle == OBSTACLE_FULL_CONSOLE;
}

/* Judged by the frames below the app's innermost. @stack may be NULL. */
enum obstacle obstacle__of(const struct stack *stack);
/* To follow "waits for". NULL for none. */
const char *obstacle__words(enum obstacle obstacle);
const char *obstacle__advice(enum obstacle obstacle);

enum spin {
	SPIN_NONE,
	SPIN_LOCK,
	SPIN_LOOP,
	SPIN_POOL,
	SPIN_COUNT,
};

/* What a thread that runs there is spinning for. @stack may be NULL. */
enum spin spin__of(const struct stack *stack);
