/* A hardware breakpoint was hit. User space pairs the entries with the exits. */
#include "bpf/record.h"

/* So many hits go by between two wake-ups of user space, which moves the breakpoints. */
#define HITS_PER_WAKEUP 32

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4 * TARGET_LIMIT);
	__type(key, struct wire_breakpoint_key);
	__type(value, struct wire_breakpoint);
} breakpoints SEC(".maps");

/* A perf event's context starts with the registers. Returning 0 keeps the hit from perf itself. */
SEC("perf_event")
int on_breakpoint(struct pt_regs *regs)
{
	struct wire_target *target = target__by_pid(current_pid());
	__u64 now = bpf_ktime_get_ns(), hits;
	struct wire_breakpoint_key key;
	struct wire_breakpoint *point;
	struct pt_regs *stack = NULL;
	struct wire_call *record;

	count(control.breakpoint_hits, 1);
	if (!target || !target__wants(target, STREAM_CALLS))
		return 0;
	key = (struct wire_breakpoint_key){ target->serial, REGISTER(regs, ip) };
	point = bpf_map_lookup_elem(&breakpoints, &key);
	if (!point)
		return 0;
	hits = __sync_fetch_and_add(&point->hits, 1);
	if (point->roles & ROLE_ENTRY)
		stack = stream__stack(target, STREAM_CALLS, stream__rank(target, STREAM_CALLS, now),
				      (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));

	record = record__begin(target, STREAM_CALLS, RECORD_CALL, sizeof(*record), now, stack);
	if (!record) {
		count(target->totals.calls_unsent, point->roles & ROLE_ENTRY);
		return 0;
	}
	record->address = key.address;
	record->roles = point->roles;
	record->stack_pointer = REGISTER(regs, sp);
	bpf_probe_read_user(&record->return_address, sizeof(record->return_address),
			    (void *)record->stack_pointer);
	record->first_argument = argument(regs, 0);
	bpf_probe_read_user(&record->next_return_address, sizeof(record->next_return_address),
			    (void *)frame_pointer(regs) +
				    offsetof(struct frame_record, return_address));
	record__send(record, hits % HITS_PER_WAKEUP == 0);
	return 0;
}
