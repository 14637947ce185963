/* What the snapshots of one process's threads add up to. All zeroes is an empty one. */
#pragma once

#include <uthash.h>

#include "user/analyze/observe/obstacle.h"
#include "user/analyze/observe/ranking.h"
#include "user/analyze/observe/wait.h"
#include "user/model/event.h"

struct observed_thread {
	int64_t tid;
	char name[16];
	bool pool_worker;
	const struct stack *stack; /* in the latest snapshot that has it */
	struct wait wait;
	enum obstacle obstacle;
	const struct stack *working_stack; /* the latest that was neither idle nor at a lock */
	int64_t switches;
	int64_t still_since, last_seen; /* it did not run between these */
	UT_hash_handle hh;
};

/* The thread pool in one snapshot. */
struct pool_census {
	int64_t time;
	int64_t workers, blocked;
	int64_t on_tasks_or_locks, maybe_for_gc; /* of those blocked */
	int64_t held_up,
		on_output; /* briefly, by a task or an obstacle; of those, by the console */
	bool collecting;
	int64_t at_locks, at_spin_locks, in_spin_loops; /* threads of any kind */
};

struct threads {
	struct observed_thread *all;
	int64_t first_snapshot;
	int64_t snapshots;
	int64_t last_not_stopped; /* the latest snapshot with a thread that was not stopped */
	VEC(struct pool_census) censuses;			   /* the latest ones */
	struct tally blocked_workers;				   /* sightings, by blocking call */
	struct tally held_up_workers;				   /* likewise */
	struct tally at_locks;					   /* likewise */
	struct tally at_spin_locks, in_spin_loops, socket_readers; /* sightings */
	bool has_used_pool;
};

void threads__add(struct threads *threads, const struct event *event);
void threads__free(struct threads *threads);

const struct observed_thread *threads__find(const struct threads *threads, int64_t tid);
/* The mean, in thousandths, of the census's count at @offset; 0 unless most snapshots have some. */
int64_t threads__usual(const struct threads *threads, size_t offset);
/* True if it is in the latest snapshot. */
bool threads__is_current(const struct threads *threads, const struct observed_thread *thread);
