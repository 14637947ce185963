#include <dirent.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/capture/tracer.h"

#define STATUS_SIZE_LIMIT 16384
#define START_UP_NS (2 * NS_PER_SEC)
#define RELIST_INTERVAL_NS (100 * NS_PER_MS)

/* The runtime names a lock's owner by the tid that it has inside its own PID namespace. */
struct thread_id {
	pid_t inside, outside;
};

struct thread_ids {
	VEC(struct thread_id) all;
	int64_t listed_at;
};

static bool has_managed_locks(const struct target *target)
{
	return target->runtime.image->sites.has_managed_waits;
}

static void plan_locks(struct probe_plan *plan)
{
	if (has_managed_locks(plan->target)) {
		probe_plan__add(plan, USDT_WAIT_BEGINS, PROBE_WAIT_BEGINS);
		probe_plan__add(plan, USDT_WAIT_ENDS, PROBE_WAIT_ENDS);
		return;
	}
	plan->needs = (struct switch_needs){ KEYWORD_CONTENTION, LEVEL_INFORMATION };
	if (probe_plan__has(plan, "ContentionStart_V2"))
		probe_plan__add(plan, "ContentionStart_V2", PROBE_CONTENTION_START_OWNED);
	probe_plan__add(plan, "ContentionStart_V1", PROBE_CONTENTION_START);
	probe_plan__add(plan, "ContentionStop_V1", PROBE_CONTENTION_STOP);
}

static void locks_turned(struct target *target, bool on)
{
	if (on && has_managed_locks(target))
		managed_locks__begin(target);
}

/* A process that is traced from its start gets its locks later, and may not live for a second. */
static void poll_locks(struct capture *capture)
{
	int64_t now = clock__monotonic();

	for (struct target *target = capture->targets; target; target = target->hh.next)
		if ((target->live & SUBJECT_LOCKS) && has_managed_locks(target) &&
		    now - target->found_at < START_UP_NS)
			managed_locks__locate(target);
}

static pid_t innermost_tid(pid_t tid)
{
	char *status = file__read_proc(tid, "status", STATUS_SIZE_LIMIT, NULL);
	char *line = status ? strstr(status, "\nNSpid:") : NULL;
	pid_t inside = 0;

	if (line) {
		*strchrnul(line + 1, '\n') = '\0';
		inside = (pid_t)strtol(strrchr(line, '\t') ?: line, NULL, 10);
	}
	free(status);
	return inside;
}

static void list_threads(struct thread_ids *ids, pid_t pid)
{
	struct dirent *entry;
	char path[40];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	ids->listed_at = clock__monotonic();
	if (!tasks)
		return;
	ids->all.count = 0;
	while ((entry = readdir(tasks))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid)
			vec__push(&ids->all, (struct thread_id){ innermost_tid(tid), tid });
	}
	closedir(tasks);
}

static int64_t find_thread(const struct thread_ids *ids, uint64_t inside)
{
	vec_for_each(id, &ids->all)
		if ((uint64_t)id->inside == inside)
			return id->outside;
	return UNKNOWN;
}

static int64_t owner_tid(struct target *target, uint64_t inside)
{
	struct thread_ids *ids;

	if (!inside || inside > INT32_MAX)
		return UNKNOWN;
	if (target->process->ns_pid == target->pid)
		return (int64_t)inside;
	ids = target->thread_ids = target->thread_ids ?: xcalloc(1, sizeof(*ids));
	if (find_thread(ids, inside) == UNKNOWN &&
	    clock__monotonic() - ids->listed_at > RELIST_INTERVAL_NS)
		list_threads(ids, target->pid);
	return find_thread(ids, inside);
}

static void on_lock_record(struct target *target, const struct wire_header *header)
{
	const struct wire_lock *record = (const void *)header;
	struct event event = target__event_of(target, EVENT_LOCK, header);

	if (has_managed_locks(target))
		managed_locks__locate(target);
	event.lock.wait_ns = (int64_t)(header->time - record->began);
	event.lock.owner_tid = owner_tid(target, record->owner);
	event.lock.lock_id = record->lock_id ? (int64_t)(record->lock_id & INT64_MAX) : UNKNOWN;
	event.time -= event.lock.wait_ns;
	target__send(target, &event);
}

static void count_locks(struct target *target, const struct wire_totals *change,
			struct counters_event *counters)
{
	counters->lock_count = has_managed_locks(target)
				       ? managed_locks__count(target, change->lock_count)
				       : (int64_t)change->lock_count;
	counters->lock_wait_ns = (int64_t)change->lock_wait_ns;
}

static void forget_locks(struct target *target)
{
	if (target->thread_ids)
		vec__free(&target->thread_ids->all);
	free(target->thread_ids);
}

const struct tracer lock_tracer = {
	.subject = SUBJECT_LOCKS,
	.what = "locks",
	.uprobe = "on_lock",
	.plan = plan_locks,
	.turned = locks_turned,
	.record = on_lock_record,
	.poll = poll_locks,
	.count = count_locks,
	.forget = forget_locks,
};
