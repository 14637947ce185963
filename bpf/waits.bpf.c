/*
 * Time off the CPU. Every wait is timed, but only some send their stack, picked at random. The time
 * of the others is summed by stack depth, and user space shares each sum out among the picks.
 */
#include "bpf/sample.h"

/* Each second, so many waits of a thread all send their stack; after that, ever fewer do. */
#define STACKS_IN_FULL 64
/* For the whole host, in each tenth of a second. Half are kept for places not seen before. */
#define STACK_BUDGET 400
#define BUDGET_WINDOW_NS (NS_PER_SEC / 10)
/* So is half of the ring's room for stacks, or a reader that lags would never learn of them. */
#define RING_FOR_PICKS (EVENT_RING_SIZE / 4)
/* An interrupt can preempt a thread at any depth, so all such waits are one place. */
#define PLACE_OF_INTERRUPTS 1

struct wire_window wait_budget;

static __always_inline bool take_from_budget(__u64 limit, __u64 now)
{
	if ((__s64)(now - wait_budget.began) >= (__s64)BUDGET_WINDOW_NS)
		wait_budget = (struct wire_window){ .began = now };
	if (wait_budget.count >= limit)
		return false;
	count(wait_budget.count, 1);
	return true;
}

/* By chance and not by the clock, which would favour the wait that follows a long one. */
static __always_inline bool is_picked(struct watched_thread *thread, __u64 now)
{
	struct wire_window *window = &thread->wait_window;
	__u64 rank;

	if (now - window->began >= NS_PER_SEC)
		*window = (struct wire_window){ .began = now };
	rank = ++window->count;
	thread->waits.stands_for = rank > STACKS_IN_FULL ? rank - STACKS_IN_FULL : 0;
	return bpf_get_prandom_u32() % rank < STACKS_IN_FULL &&
	       bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) <= RING_FOR_PICKS &&
	       take_from_budget(STACK_BUDGET / 2, now);
}

/* The stack pointer, with its lowest bit for a preemption. */
static __always_inline __u64 place_of(struct task_struct *task, bool was_preempted)
{
	if (was_preempted && !in_system_call(task))
		return PLACE_OF_INTERRUPTS;
	return ((struct pt_regs *)bpf_task_pt_regs(task))->sp | was_preempted;
}

static __attribute__((noinline)) __u32 find_site(const struct watched_thread *thread, __u64 place)
{
	for (__u32 site = OTHER_WAITS + 1; site < WAIT_SITES; site++)
		if (thread->site_places[site] == place)
			return site;
	return OTHER_WAITS;
}

static __always_inline __u64 replace_oldest_site(struct watched_thread *thread, __u64 place)
{
	__u64 site = thread->newest_site % (WAIT_SITES - 1) + 1;

	/* Older verifiers do not know the range of a remainder. */
	barrier_var(site);
	thread->site_places[site % WAIT_SITES] = place;
	thread->newest_site = site;
	return site;
}

static __always_inline void begin_wait(struct task_struct *task, struct watched_thread *thread,
				       bool was_preempted)
{
	struct wire_target *target = watched__target(thread);
	struct wire_thread *record;
	__u64 now, place;
	bool is_new;

	if (!target || target->ended || !target__wants(target, STREAM_WAITS) || !task->mm)
		return;
	now = bpf_ktime_get_ns();
	place = place_of(task, was_preempted);
	thread->waits.site = find_site(thread, place);
	thread->waits.since = now;
	thread->waits.stands_for = 0;
	is_new = thread->waits.site == OTHER_WAITS;
	if (is_new ? !take_from_budget(STACK_BUDGET, now) : !is_picked(thread, now))
		return;

	record = thread__reserve(NULL);
	if (!record)
		return;
	if (is_new)
		thread->waits.site = replace_oldest_site(thread, place);
	thread->waits.seen_since = now;
	header__fill(&record->sample.header, target, STREAM_WAITS, RECORD_WAIT, now, current_tid());
	/* The helper that a sweep uses, so that both give one wait the same frames. */
	sample__describe(
		&record->sample, task, target,
		bpf_get_task_stack(task, record->sample.kernel, sizeof(record->sample.kernel), 0));
	thread__describe(record, task, thread,
			 (was_preempted ? THREAD_PREEMPTED : 0) | (is_new ? THREAD_NEW_SITE : 0));
	record__send(record, false);
}

static __always_inline void end_wait(struct watched_thread *thread)
{
	struct wire_waits *waits = &thread->waits;
	__u64 waited = bpf_ktime_get_ns() - waits->since, length = WAIT_LENGTH(waited);

	barrier_var(length);
	if (waits->since == waits->seen_since)
		waits->seen_ns += waited;
	else
		waits->unseen_ns[waits->site % WAIT_SITES][length % WAIT_LENGTHS] += waited;
	waits->since = 0;
	if (thread->sampled_at)
		thread->sampled_at += waited;
}

SEC("tp_btf/sched_switch")
int on_waiter_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct watched_thread *thread = watched__find(next);

	if (thread && thread->waits.since)
		end_wait(thread);
	thread = watched__find(previous);
	if (thread)
		begin_wait(previous, thread,
			   (__u8)arguments[0] || previous->__state == TASK_RUNNING);
	return 0;
}

SEC("tp_btf/task_newtask")
int on_waiter_start(__u64 *arguments)
{
	struct wire_target *target;

	if (!(arguments[1] & CLONE_THREAD))
		return 0;
	target = target__by_pid(current_pid());
	if (target && target__wants(target, STREAM_WAITS))
		watched__add((void *)arguments[0], target);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_waiter_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct watched_thread *thread = watched__find(task);
	struct wire_target *target = thread ? watched__target(thread) : NULL;
	struct wire_thread *record;

	if (!target || !target__wants(target, STREAM_WAITS))
		return 0;
	record = record__begin(target, STREAM_WAITS, RECORD_WAIT, sizeof(*record),
			       bpf_ktime_get_ns(), NULL);
	if (record) {
		sample__describe(&record->sample, task, target, 0);
		thread__describe(record, task, thread, THREAD_EXITED);
		record__send(record, false);
	}
	thread->epoch = 0;
	return 0;
}
