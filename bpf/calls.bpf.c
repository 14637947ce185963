/* A hardware breakpoint was hit. User space pairs the entries with the exits. */
#include "bpf/record.h"

/* So many hits go by between two wake-ups of user space, which moves the breakpoints. */
#define HITS_PER_WAKEUP 32
#define STARTER_PAGES 2

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4 * TARGET_LIMIT);
	__type(key, struct wire_breakpoint_key);
	__type(value, struct wire_breakpoint);
} breakpoints SEC(".maps");

/* The first runs of state machines that are on a stack, by the place of their return address. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct wire_breakpoint_key);
	__type(value, __u64); /* the machine */
} first_runs SEC(".maps");

static __always_inline struct pt_regs *stack_for_entry(struct wire_target *target, __u64 now)
{
	return stream__stack(target, STREAM_CALLS, stream__rank(target, STREAM_CALLS, now),
			     user_registers(bpf_get_current_task_btf()));
}

static __always_inline void describe_hit(struct wire_call *record, struct pt_regs *regs,
					 __u64 roles)
{
	record->address = REGISTER(regs, ip);
	record->roles = roles;
	record->stack_pointer = REGISTER(regs, sp);
	bpf_probe_read_user(&record->return_address, sizeof(record->return_address),
			    (void *)record->stack_pointer);
}

/* 0 at a return from any run but the first. */
static __always_inline __u64 find_machine(struct pt_regs *regs, const struct wire_target *target,
					  __u64 roles)
{
	struct wire_breakpoint_key run = { target->serial, REGISTER(regs, sp) };
	__u64 registers[WIRE_REGISTERS], machine = 0, *known;

	if (roles & ROLE_ENTRY) {
		machine = argument(regs, 0);
		if (machine - run.address < LOCALS_SIZE_LIMIT)
			bpf_map_update_elem(&first_runs, &run, &machine, BPF_ANY);
		return machine;
	}
	if (roles & (ROLE_COMPLETES | ROLE_FAILS)) {
		save_registers(registers, user_registers(bpf_get_current_task_btf()));
		return registers[roles >> ROLE_REGISTER_SHIFT & 15];
	}
	if (roles & ROLE_RETURNED)
		run.address -= sizeof(__u64);
	known = bpf_map_lookup_elem(&first_runs, &run);
	if (known) {
		machine = *known;
		bpf_map_delete_elem(&first_runs, &run);
	}
	return machine;
}

/* The caller of an async method is some frames up, so a first run has some of its stack anyway. */
static __always_inline struct wire_async_call *begin_first_run(struct wire_target *target,
							       __u64 now)
{
	struct pt_regs *regs = user_registers(bpf_get_current_task_btf());
	struct pt_regs *stack = stack_for_entry(target, now);
	struct wire_header *header = NULL;

	if (!stack && has_room_for_stacks())
		header = reserve_with_stack(sizeof(struct wire_async_call), STARTER_PAGES, regs,
					    STARTER_PAGES, NULL);
	if (!header)
		return record__begin(target, STREAM_CALLS, RECORD_CALL,
				     sizeof(struct wire_async_call), now, stack);
	header__fill(header, target, STREAM_CALLS, RECORD_CALL, now, current_tid());
	return (void *)header;
}

static __always_inline void on_machine(struct pt_regs *regs, struct wire_target *target,
				       const struct wire_breakpoint *point, __u64 now, bool urgent)
{
	__u64 roles = point->roles, machine = find_machine(regs, target, roles), counts[3];
	struct wire_async_call *record;

	if (!machine)
		return;
	if (roles & ROLE_ENTRY && machine - REGISTER(regs, sp) < LOCALS_SIZE_LIMIT)
		record = begin_first_run(target, now);
	else
		record = record__begin(target, STREAM_CALLS, RECORD_CALL, sizeof(*record), now,
				       NULL);
	if (!record) {
		count(target->totals.calls_unsent, roles & ROLE_ENTRY);
		return;
	}
	describe_hit(&record->call, regs, roles);
	record->machine = machine;
	/* A background collection hides the young ones within it from the index. */
	bpf_probe_read_user(counts, sizeof(*counts), (void *)point->gc_index);
	bpf_probe_read_user(counts + 1, 2 * sizeof(*counts), (void *)point->foreground_gc_counts);
	record->gc_epoch = (counts[0] << 32) + counts[1] + counts[2];
	read_unsized(record->words, sizeof(record->words), machine);
	record__send(record, urgent);
}

/* A perf event's context starts with the registers. Returning 0 keeps the hit from perf itself. */
SEC("perf_event")
int on_breakpoint(struct pt_regs *regs)
{
	struct wire_target *target = target__by_pid(current_pid());
	__u64 now = bpf_ktime_get_ns(), roles;
	struct wire_breakpoint_key key;
	struct wire_breakpoint *point;
	struct wire_call *record;
	bool urgent;

	count(control.breakpoint_hits, 1);
	if (!target || !target__wants(target, STREAM_CALLS))
		return 0;
	key = (struct wire_breakpoint_key){ target->serial, REGISTER(regs, ip) };
	point = bpf_map_lookup_elem(&breakpoints, &key);
	if (!point)
		return 0;
	urgent = __sync_fetch_and_add(&point->hits, 1) % HITS_PER_WAKEUP == 0;
	roles = point->roles;
	if (roles & ROLE_MACHINE) {
		on_machine(regs, target, point, now, urgent);
		return 0;
	}

	record = record__begin(target, STREAM_CALLS, RECORD_CALL, sizeof(*record), now,
			       roles & ROLE_ENTRY ? stack_for_entry(target, now) : NULL);
	if (!record) {
		count(target->totals.calls_unsent, roles & ROLE_ENTRY);
		return 0;
	}
	describe_hit(record, regs, roles);
	record__send(record, urgent);
	return 0;
}
