/* Sending records to user space, within limits, and counting what is not sent. */
#pragma once

#include "bpf/target.h"

#define NS_PER_SEC 1000000000ULL
#define STORM_PACE_NS (NS_PER_SEC / RECORDS_PER_SECOND)
#define STORM_GAP_NS (NS_PER_SEC / 20)
#define NOT_ADMITTED (~0ULL)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, EVENT_RING_SIZE);
} events __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} lifecycle __weak SEC(".maps");

/* Counts one more in the current second, and returns how many came before it. */
static __always_inline __u64 window__rank(struct wire_window *window, __u64 now)
{
	if ((__s64)(now - window->began) >= (__s64)NS_PER_SEC) {
		window->in_storm = window->count > RECORDS_PER_SECOND &&
				   now - window->began < NS_PER_SEC + STORM_GAP_NS;
		window->began = now;
		window->count = window->admitted = 0;
	}
	return __sync_fetch_and_add(&window->count, 1);
}

static __always_inline __u64 stream__rank(struct wire_target *target, enum stream stream, __u64 now)
{
	return window__rank(&target->windows[stream], now);
}

/*
 * The rank of an event that can be thinned, or NOT_ADMITTED. A storm's records are spread over the
 * second: all at its start, they would be a poor sample, and their stacks would fill the ring.
 */
static __always_inline __u64 stream__admit(struct wire_target *target, enum stream stream,
					   __u64 now)
{
	struct wire_window *window = &target->windows[stream];
	__u64 rank = window__rank(window, now);

	if (!window->in_storm)
		return rank;
	if ((__s64)(window->admitted * STORM_PACE_NS) > (__s64)(now - window->began))
		return NOT_ADMITTED;
	return __sync_fetch_and_add(&window->admitted, 1);
}

/* @regs if a stack is wanted and the record of this @rank may have one, else NULL. */
static __always_inline struct pt_regs *stream__stack(struct wire_target *target, enum stream stream,
						     __u64 rank, struct pt_regs *regs)
{
	if (!(target->stacks & 1 << stream))
		return NULL;
	if (rank < control.stacks_per_second)
		return regs;
	count(target->totals.losses[stream].stackless, 1);
	return NULL;
}

/* Here and below, @other is NULL for the current thread. Only a program that may sleep has one. */
static __always_inline void read_page(void *out, __u64 address, struct task_struct *other)
{
	if (other)
		bpf_copy_from_user_task(out, STACK_PAGE, (void *)address, other, 0);
	else
		bpf_probe_read_user(out, STACK_PAGE, (void *)address);
}

static __always_inline struct wire_header *reserve_with_stack(__u32 size, __u32 page_limit,
							      const struct pt_regs *regs,
							      __u64 pages,
							      struct task_struct *other)
{
	struct wire_header *header = bpf_ringbuf_reserve(
		&events, size + sizeof(struct wire_stack) + page_limit * STACK_PAGE, 0);
	struct wire_stack *stack;

	if (!header)
		return NULL;
	header->stack_at = size;
	stack = (void *)header + size;
	save_registers(stack->registers, regs);
	stack->address = regs->sp & ~(STACK_PAGE - 1ULL);
	stack->pages = pages < page_limit ? pages : page_limit;
	/* Page by page: one that was never touched cannot be read, and comes out as zeroes. */
	for (__u64 i = 0; i < page_limit && i < stack->pages; i++)
		read_page((void *)(stack + 1) + i * STACK_PAGE, stack->address + i * STACK_PAGE,
			  other);
	return header;
}

/* Stacks may fill half of the ring; the rest is kept for the events themselves. */
static __always_inline bool has_room_for_stacks(void)
{
	return bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) <= EVENT_RING_SIZE / 2;
}

/* The size of a reservation has to be a constant, hence the steps. */
static __always_inline struct wire_header *
reserve_to_fit_stack(__u32 size, const struct pt_regs *regs, struct task_struct *other)
{
	__u64 in_use = stack_in_use(other ?: (void *)bpf_get_current_task(), regs->sp);
	__u64 pages = (regs->sp % STACK_PAGE + (in_use & (~0ULL >> 1))) / STACK_PAGE + 1;

	if (!has_room_for_stacks())
		return NULL;
	if (pages <= 3)
		return reserve_with_stack(size, 3, regs, pages, other);
	if (pages <= 8)
		return reserve_with_stack(size, 8, regs, pages, other);
	if (pages <= 20)
		return reserve_with_stack(size, 20, regs, pages, other);
	return reserve_with_stack(size, STACK_PAGE_LIMIT, regs, pages, other);
}

static __always_inline void header__fill(struct wire_header *header,
					 const struct wire_target *target, enum stream stream,
					 enum record_type type, __u64 now, __u32 tid)
{
	header->time = now;
	header->serial = target->serial;
	header->slot = target->slot;
	header->tid = tid;
	header->stream = stream;
	header->type = type;
	header->dropped = target->totals.losses[stream].dropped;
}

/*
 * Starts a record of @size bytes, a constant, for the current thread. Unless @regs is NULL, that
 * thread's user stack goes with it. Returns NULL, having counted the loss, if there is no room.
 */
static __always_inline void *record__begin(struct wire_target *target, enum stream stream,
					   enum record_type type, __u32 size, __u64 now,
					   const struct pt_regs *regs)
{
	__u32 tid = current_tid();
	struct wire_header *header = regs ? reserve_to_fit_stack(size, regs, NULL) : NULL;

	if (!header) {
		header = bpf_ringbuf_reserve(&events, size, 0);
		if (!header) {
			count(target->totals.losses[stream].dropped, 1);
			return NULL;
		}
		header->stack_at = 0;
		if (regs)
			count(target->totals.losses[stream].stackless, 1);
	}
	header__fill(header, target, stream, type, now, tid);
	return header;
}

/* Waking the reader costs the traced thread microseconds, so it is left to its timer if it can be.
 */
static __always_inline void record__send(void *record, bool urgent)
{
	if (!urgent)
		urgent = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > EVENT_RING_SIZE / 16;
	bpf_ringbuf_submit(record, urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Copies a string or a struct, and whatever follows it, without knowing its length. */
static __always_inline void read_unsized(void *out, __u32 size, __u64 address)
{
	__u64 to_page_end = STACK_PAGE - address % STACK_PAGE;

	/* The next page may not exist. A read that fails leaves zeroes. */
	if (bpf_probe_read_user(out, size, (void *)address) == 0)
		return;
	barrier_var(to_page_end);
	if (to_page_end < size)
		bpf_probe_read_user(out, to_page_end, (void *)address);
}

static __always_inline void read_utf16(__u16 *out, __u32 size, __u64 address)
{
	read_unsized(out, size, address);
}

/* Tells user space at once. With @hold, the current process stops until user space answers. */
static __always_inline void lifecycle__send(enum lifecycle_type type, __u32 pid, __u32 wait_status,
					    bool hold)
{
	struct wire_lifecycle *record = bpf_ringbuf_reserve(&lifecycle, sizeof(*record), 0);

	if (!record) {
		count(control.lifecycle_dropped, 1);
		return;
	}
	record->time = bpf_ktime_get_ns();
	record->type = type;
	record->pid = pid;
	record->wait_status = wait_status;
	/* Sent to the process, it would merge with one that another thread has yet to take. */
	record->held = hold && bpf_send_signal_thread(SIGSTOP) == 0;
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}
