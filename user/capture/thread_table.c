#include "user/capture/thread_table.h"

#include <uthash.h>

#include "user/capture/sample.h"
#include "user/stack/idle.h"

struct known_stack {
	const struct stack *stack; /* NULL if there is none */
	bool is_idle;
};

struct wait_site {
	struct known_stack last;
	uint64_t sent_ns;
};

struct known_thread {
	uint32_t tid;
	int64_t seen_at;
	struct wait_site sites[WAIT_SITES];

	/* As the last sweep to report it found it. */
	uint32_t sweep;
	char name[COMM_SIZE];
	enum thread_state state;
	uint64_t cpu_ns, switches;
	struct known_stack now;
	UT_hash_handle hh;
};

static void known_stack__set(struct known_stack *known, struct known_stack value)
{
	stack__ref(value.stack);
	stack__unref(known->stack);
	*known = value;
}

static struct known_thread *find_or_add(struct target *target, uint32_t tid)
{
	struct known_thread *thread;

	HASH_FIND(hh, target->threads, &tid, sizeof(tid), thread);
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		HASH_ADD(hh, target->threads, tid, sizeof(tid), thread);
	}
	return thread;
}

static void forget(struct target *target, struct known_thread *thread)
{
	HASH_DEL(target->threads, thread);
	for (size_t i = 0; i < WAIT_SITES; i++)
		stack__unref(thread->sites[i].last.stack);
	stack__unref(thread->now.stack);
	free(thread);
}

static enum thread_state state_of(const struct wire_thread *record)
{
	if ((record->flags & THREAD_ON_CPU) || record->kernel_state == TASK_RUNNING)
		return THREAD_RUNNING;
	if (record->kernel_state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN))
		return THREAD_STOPPED;
	return record->kernel_state & TASK_UNINTERRUPTIBLE ? THREAD_DISK_WAIT : THREAD_SLEEPING;
}

/* Returns a reference. */
static struct known_stack unwind(struct target *target, const struct wire_thread *record)
{
	enum sample_state state = SAMPLE_BLOCKED;
	const struct stack *stack;

	if (record->flags & THREAD_ON_CPU)
		state = SAMPLE_ON_CPU;
	else if (record->flags & THREAD_PREEMPTED)
		state = SAMPLE_PREEMPTED;
	stack = sample__stack(target, &record->sample, state);
	return (struct known_stack){
		stack,
		state == SAMPLE_BLOCKED && stack__is_idle(stack, record->sample.thread_name),
	};
}

/* Sends what @total_ns has over what was sent before, as having ended at @time. */
static void settle(const struct target *target, const struct known_thread *thread,
		   struct wait_site *site, uint64_t total_ns, uint64_t time)
{
	int64_t weight = (int64_t)(total_ns - site->sent_ns);
	struct event event;

	if (weight <= 0)
		return;
	site->sent_ns = total_ns;
	event = target__event(target, EVENT_SAMPLE, (int64_t)time - weight);
	event.tid = thread->tid;
	event.stack = site->last.stack;
	event.sample = (struct sample_event){ false, weight, site->last.is_idle };
	capture__send(target->capture, &event);
}

/* Waits that have ended go to the stack that their site had; the one in progress, to @current. */
static void send_waits(const struct target *target, struct known_thread *thread,
		       const struct wire_thread *record, struct known_stack current)
{
	const struct wire_waits *waits = &record->waits;
	uint64_t time = record->sample.header.time;
	size_t at = waits->site % WAIT_SITES;
	bool waits_for_cpu_in_sweep =
		record->sample.header.type == RECORD_THREAD && (record->flags & THREAD_PREEMPTED);

	for (size_t i = 0; i < WAIT_SITES; i++)
		settle(target, thread, &thread->sites[i], waits->total_ns[i], time);
	if (!waits->since || waits->since > time || (record->flags & THREAD_ON_CPU))
		return;
	/* A sweep takes a thread that has just woken for a preempted one, unlike others at its
	 * site. */
	if (current.stack && (!waits_for_cpu_in_sweep || !thread->sites[at].last.stack))
		known_stack__set(&thread->sites[at].last, current);
	settle(target, thread, &thread->sites[at], waits->total_ns[at] + time - waits->since, time);
}

static void note_sweep(const struct target *target, struct known_thread *thread,
		       const struct wire_thread *record, struct known_stack found)
{
	thread->sweep = target->wire->sweep.number;
	memcpy(thread->name, record->sample.thread_name, sizeof(thread->name) - 1);
	thread->state = state_of(record);
	thread->cpu_ns = record->cpu_ns;
	thread->switches = record->switches;
	if (!(record->flags & THREAD_UNCHANGED))
		known_stack__set(&thread->now, found);
}

void thread_table__update(struct target *target, const struct wire_thread *record)
{
	const struct wire_header *header = &record->sample.header;
	struct known_thread *thread;
	struct known_stack found;

	if (record->epoch != target->wire->sweep.epoch)
		return;
	thread = find_or_add(target, header->tid);
	thread->seen_at = (int64_t)header->time;
	found = unwind(target, record);
	if (header->type == RECORD_THREAD)
		note_sweep(target, thread, record, found);
	send_waits(target, thread, record, found);
	stack__unref(found.stack);
	if (record->flags & THREAD_EXITED)
		forget(target, thread);
}

static void send_thread(const struct target *target, const struct known_thread *thread,
			int64_t time)
{
	struct event event = target__event(target, EVENT_THREAD, time);

	event.tid = thread->tid;
	event.stack = thread->now.stack;
	event.thread = (struct thread_event){
		.name = thread->name,
		.state = thread->state,
		.idle = thread->now.is_idle,
		.cpu_ns = (int64_t)thread->cpu_ns,
		.switches = (int64_t)thread->switches,
	};
	capture__send(target->capture, &event);
}

void thread_table__end_sweep(struct target *target, int64_t time, bool send)
{
	struct known_thread *thread, *next;

	HASH_ITER(hh, target->threads, thread, next) {
		if (send && thread->sweep == target->wire->sweep.number)
			send_thread(target, thread, time);
		else if (thread->seen_at < time && !target->wire->sweep.missed_some)
			forget(target, thread);
	}
}

void thread_table__clear(struct target *target)
{
	struct known_thread *thread, *next;

	HASH_ITER(hh, target->threads, thread, next)
		forget(target, thread);
	if (target->wire)
		target->wire->sweep.epoch++;
}
