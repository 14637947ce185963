#include "user/proc/threads.h"

#include <stdio.h>
#include <string.h>

#include "user/model/process.h"
#include "user/proc/procfs.h"

enum thread_role {
	ROLE_OTHER,
	ROLE_SERVER_GC,
	ROLE_FINALIZER,
	ROLE_WORKER,
	ROLE_WORKER_OR_GATE,
	ROLE_COUNT,
};

/* The kernel keeps 15 characters, which before .NET 8 leaves all the pool's threads one name. */
static const char *const role_names[ROLE_COUNT] = {
	[ROLE_SERVER_GC] = ".NET Server GC",
	[ROLE_FINALIZER] = ".NET Finalizer",
	[ROLE_WORKER] = ".NET TP Worker",
	[ROLE_WORKER_OR_GATE] = ".NET ThreadPool",
};

static enum thread_role read_role(int proc_fd, pid_t tid)
{
	char name[THREAD_NAME_SIZE];

	if (procfs__thread_name(proc_fd, tid, name))
		for (enum thread_role role = ROLE_OTHER + 1; role < ROLE_COUNT; role++)
			if (strcmp(name, role_names[role]) == 0)
				return role;
	return ROLE_OTHER;
}

struct role_search {
	int proc_fd;
	enum thread_role wanted;
	pid_t found;
};

static bool match_role(void *context, pid_t tid)
{
	struct role_search *search = context;

	if (read_role(search->proc_fd, tid) == search->wanted)
		search->found = tid;
	return !search->found;
}

static bool has_thread(int proc_fd, enum thread_role role)
{
	struct role_search search = { proc_fd, role };

	procfs__each_id(proc_fd, "task", match_role, &search);
	return search.found;
}

/*
 * Settings do not decide it: with one CPU, the runtime ignores a request for the server GC. Its
 * threads do, and they are all started and named before the finalizer's is.
 */
int64_t threads__gc_mode(int proc_fd)
{
	bool is_set_up = has_thread(proc_fd, ROLE_FINALIZER);

	if (has_thread(proc_fd, ROLE_SERVER_GC))
		return GC_MODE_SERVER;
	return is_set_up ? GC_MODE_WORKSTATION : UNKNOWN;
}

struct census_walk {
	int proc_fd;
	const struct thread_census *before;
	struct thread_census after;
	int64_t waited_ns;
	int64_t by_role[ROLE_COUNT];
};

static int compare_tids(const void *a, const void *b)
{
	return ((const struct thread_record *)a)->tid - ((const struct thread_record *)b)->tid;
}

/* The second of the three numbers in "schedstat". */
static int64_t read_run_queue_ns(int proc_fd, pid_t tid)
{
	char path[40], text[80];

	snprintf(path, sizeof(path), "task/%d/schedstat", tid);
	procfs__read(proc_fd, path, text, sizeof(text));
	return procfs__number(text + strcspn(text, " "));
}

static bool count_thread(void *context, pid_t tid)
{
	struct census_walk *walk = context;
	struct thread_record thread = { tid, read_run_queue_ns(walk->proc_fd, tid) };
	const struct thread_record *known = NULL;

	if (walk->before->threads.count)
		known = bsearch(&thread, walk->before->threads.items, walk->before->threads.count,
				sizeof(thread), compare_tids);
	/* A thread starts under its creator's name, so its own is read on two walks. */
	thread.role = known && known->is_name_settled ? known->role : read_role(walk->proc_fd, tid);
	thread.is_name_settled = known != NULL;
	walk->after.has_new_threads |= !known;
	walk->by_role[thread.role]++;

	if (thread.run_queue_ns != UNKNOWN)
		walk->waited_ns = MAX(walk->waited_ns, 0) +
				  MAX(thread.run_queue_ns - (known ? known->run_queue_ns : 0), 0);
	vec__push(&walk->after.threads, thread);
	return true;
}

int64_t thread_census__update(struct thread_census *census, int proc_fd)
{
	struct census_walk walk = { .proc_fd = proc_fd, .before = census, .waited_ns = UNKNOWN };

	procfs__each_id(proc_fd, "task", count_thread, &walk);
	vec__sort(&walk.after.threads, compare_tids);
	/* The pool starts its one gate thread with its first worker, and never ends it. */
	walk.after.pool_workers =
		walk.by_role[ROLE_WORKER] + MAX(walk.by_role[ROLE_WORKER_OR_GATE] - 1, 0);
	thread_census__free(census);
	*census = walk.after;
	return walk.waited_ns;
}

void thread_census__free(struct thread_census *census)
{
	vec__free(&census->threads);
}
