#include "user/capture/thread_table.h"

#include <uthash.h>

#include "user/capture/sample.h"
#include "user/capture/wait_account.h"
#include "user/stack/idle.h"

struct known_thread {
	uint32_t tid;
	int64_t seen_at;
	struct wait_account waits;

	/* As the last sweep to report it found it. */
	uint32_t sweep;
	char name[COMM_SIZE];
	enum thread_state state;
	uint64_t cpu_ns, switches;
	struct known_stack now;
	UT_hash_handle hh;
};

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
	wait_account__free(&thread->waits);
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

struct wait_sender {
	struct wait_sink sink;
	const struct target *target;
	const struct wire_header *record; /* the waits count as having ended at its time */
};

static void send_wait(const struct wait_sink *sink, struct known_stack where, int64_t ns,
		      bool is_guessed)
{
	const struct wait_sender *sender = container_of(sink, struct wait_sender, sink);
	struct event event =
		target__event(sender->target, EVENT_SAMPLE, (int64_t)sender->record->time - ns);

	event.tid = sender->record->tid;
	event.stack = where.stack;
	event.sample = (struct sample_event){ false, ns, where.is_idle, is_guessed };
	capture__send(sender->target->capture, &event);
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
	const struct wait_sender sender = { { send_wait }, target, header };
	struct known_thread *thread;
	struct known_stack found;

	if (record->epoch != target->wire->sweep.epoch)
		return;
	thread = find_or_add(target, header->tid);
	thread->seen_at = (int64_t)header->time;
	found = unwind(target, record);
	if (header->type == RECORD_THREAD)
		note_sweep(target, thread, record, found);
	wait_account__update(&thread->waits, record, found, &sender.sink);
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

const struct stack *thread_table__stack(const struct target *target, int64_t tid)
{
	uint32_t key = (uint32_t)tid;
	struct known_thread *thread;

	HASH_FIND(hh, target->threads, &key, sizeof(key), thread);
	return thread && thread->sweep == target->wire->sweep.number ? thread->now.stack : NULL;
}

void thread_table__clear(struct target *target)
{
	struct known_thread *thread, *next;

	HASH_ITER(hh, target->threads, thread, next)
		forget(target, thread);
	if (target->wire)
		target->wire->sweep.epoch++;
}
