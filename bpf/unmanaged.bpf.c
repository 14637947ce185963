/*
 * Samples of the pages that a process gains outside its GC heap.
 *
 * A fault gives the address, but many faults gain nothing, and one can gain 2 MiB. So a fault is
 * only noted, and counts when the kernel allocates a page for it. User space finds out later what
 * kind of mapping the page is in, and whether it is still there.
 */
#include "bpf/record.h"

/* After each so many samples in a second, the period grows by PAGE_SAMPLE_PERIOD. */
#define SAMPLES_PER_STEP 32
#define HUGE_PAGE_ORDER 9
/* The most that a function touches below the stack pointer: the runtime probes a large frame. */
#define STACK_REACH (64 << 10)
#define MIGRATE_MOVABLE 1 /* user memory and the page cache, but none of the kernel's own */

/* A write fault that the kernel is handling. */
struct fault {
	__u64 address; /* 0 for none */
	__u64 instruction;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct fault);
} faults SEC(".maps");

/* The samples that user space follows. A new page at one's address means that it was given back. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, SAMPLED_PAGE_LIMIT);
	__type(key, struct wire_page_key);
	__type(value, __u8);
} sampled_pages SEC(".maps");

static __always_inline bool is_in_gc_heap(const struct wire_target *target, __u64 address)
{
	for (int i = 0; i < GC_RANGE_LIMIT; i++)
		if (address >= target->pages.gc_ranges[i].start &&
		    address < target->pages.gc_ranges[i].end)
			return true;
	return false;
}

static __always_inline bool is_on_own_stack(struct task_struct *task, __u64 address)
{
	__u64 sp = user_registers(task)->sp, in_use = stack_in_use(task, sp);

	/* A signal handler may run on a stack of its own, far from the top that was measured to. */
	if (in_use > STACK_PAGE_LIMIT * STACK_PAGE)
		in_use = STACK_PAGE_LIMIT * STACK_PAGE;
	return address >= sp - STACK_REACH && address < sp + in_use;
}

/* Reading a new page maps the kernel's page of zeroes, and gains nothing. */
static __always_inline void note_fault(__u64 address, bool is_write)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct wire_target *target = current_target(STREAM_UNMANAGED);
	struct fault *fault;
	bool counts;

	if (!target)
		return;
	counts = is_write && !is_in_gc_heap(target, address) && !is_on_own_stack(task, address);
	fault = bpf_task_storage_get(&faults, task, NULL,
				     counts ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (fault)
		*fault = (struct fault){ counts ? address : 0, user_registers(task)->ip };
}

/* (address, registers, error code) */
SEC("tp_btf/page_fault_user")
int on_user_fault(__u64 *arguments)
{
	note_fault(arguments[0], arguments[2] & FAULT_WRITE);
	return 0;
}

/* A system call such as read() writes to the caller's buffer. */
SEC("tp_btf/page_fault_kernel")
int on_kernel_fault(__u64 *arguments)
{
	if (arguments[2] & FAULT_WRITE && is_user_address(arguments[0]))
		note_fault(arguments[0], true);
	return 0;
}

static __attribute__((noinline)) void end_sample_at(struct wire_target *target, __u64 address)
{
	struct wire_page_key key = { target->serial, address };
	struct wire_page *record;

	if (!bpf_map_lookup_elem(&sampled_pages, &key))
		return;
	bpf_map_delete_elem(&sampled_pages, &key);
	record = record__begin(target, STREAM_UNMANAGED, RECORD_PAGE_REUSED, sizeof(*record),
			       bpf_ktime_get_ns(), NULL);
	if (!record)
		return;
	record->address = address;
	record->bytes = 0;
	record__send(record, false);
}

static __always_inline __u64 present_period(const struct wire_target *target)
{
	const struct wire_window *window = &target->windows[STREAM_UNMANAGED];
	__u64 sent = bpf_ktime_get_ns() - window->began < NS_PER_SEC ? window->count : 0;

	return PAGE_SAMPLE_PERIOD * (1 + sent / SAMPLES_PER_STEP);
}

/*
 * The bytes that a new page of @size stands for as a sample, or 0 if it is none. The gaps are
 * uneven so that they cannot fall into step with a loop, and average one period. A page that might
 * span a whole gap takes its own chance instead.
 */
static __always_inline __u64 take_sample(struct wire_target *target, __u64 size)
{
	struct wire_page_sampler *sampler = &target->pages;
	__u64 bytes = sampler->period, period;

	if (size >= bytes / 2) {
		period = present_period(target);
		if (size >= period)
			return size;
		return bpf_get_prandom_u32() % period < size ? period : 0;
	}
	if ((__s64)__sync_fetch_and_add(&sampler->bytes_left, -size) > (__s64)size)
		return 0;
	sampler->period = period = present_period(target);
	count(sampler->bytes_left, period / 2 + bpf_get_prandom_u32() % period);
	return bytes;
}

static __always_inline void send_sample(struct wire_target *target, struct pt_regs *regs,
					__u64 address, __u64 bytes)
{
	struct wire_page_key key = { target->serial, address };
	__u64 now = bpf_ktime_get_ns(), rank = stream__rank(target, STREAM_UNMANAGED, now);
	struct wire_page *record =
		record__begin(target, STREAM_UNMANAGED, RECORD_PAGE, sizeof(*record), now,
			      stream__stack(target, STREAM_UNMANAGED, rank, regs));

	if (!record)
		return;
	if (bpf_map_update_elem(&sampled_pages, &key, &(__u8){ 0 }, BPF_ANY)) {
		count(target->totals.losses[STREAM_UNMANAGED].dropped, 1);
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return;
	}
	record->address = address;
	record->bytes = bytes;
	record__send(record, false);
}

/* (page or NULL, order, flags, migrate type) */
SEC("tp_btf/mm_page_alloc")
int on_page_alloc(__u64 *arguments)
{
	__u64 order = (__u32)arguments[1], size, address, bytes;
	struct wire_target *target;
	struct task_struct *task;
	struct fault *fault;

	if ((__u32)arguments[3] != MIGRATE_MOVABLE || !arguments[0] || order > HUGE_PAGE_ORDER)
		return 0;
	task = bpf_get_current_task_btf();
	fault = bpf_task_storage_get(&faults, task, NULL, 0);
	/* Nothing marks the end of a fault, but by then the thread has moved on. */
	if (!fault || !fault->address || fault->instruction != user_registers(task)->ip)
		return 0;
	size = (__u64)STACK_PAGE << order;
	address = fault->address & ~(size - 1);
	fault->address = 0;
	target = current_target(STREAM_UNMANAGED);
	if (!target)
		return 0;

	for (__u64 i = 0; i < 1 << HUGE_PAGE_ORDER && i * STACK_PAGE < size; i++)
		end_sample_at(target, address + i * STACK_PAGE);
	bytes = take_sample(target, size);
	if (bytes)
		send_sample(target, user_registers(task), address, bytes);
	return 0;
}
