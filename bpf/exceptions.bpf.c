/* Throws: every one is counted by type and site, and as many as the rate allows are sent. */
#include "bpf/record.h"

/* The first few of a second are read at once, while a crashing process can still be asked. */
#define URGENT_THROWS 10

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THROW_KEY_LIMIT);
	__type(key, struct wire_throw_key);
	__type(value, struct wire_throw_count);
} throws SEC(".maps");

/* Types that user space has found not to match its filter. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u8);
} unwanted_types SEC(".maps");

static __attribute__((noinline)) __u64 hash_utf16(const __u16 *text)
{
	__u64 hash = 0xcbf29ce484222325ULL;

	for (int i = 0; i < THROW_TYPE_UNITS && text[i]; i++)
		hash = (hash ^ text[i]) * 0x100000001b3ULL;
	return hash;
}

/* Returns true for the first throw of its type and site. */
static __always_inline bool count_throw(struct wire_target *target,
					const struct wire_throw_key *key,
					const struct wire_throw_count *empty)
{
	struct wire_throw_count *entry = bpf_map_lookup_elem(&throws, key);
	bool is_first = false;

	if (!entry) {
		is_first = bpf_map_update_elem(&throws, key, empty, BPF_NOEXIST) == 0;
		entry = bpf_map_lookup_elem(&throws, key);
	}
	if (entry)
		count(entry->count, 1);
	else
		count(target->totals.throws_unsorted, 1);
	return is_first;
}

/* ExceptionThrown_V1(type, message, site, hresult, flags). */
SEC("uprobe")
int on_throw(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_EXCEPTIONS);
	struct wire_throw_count named = { 0 };
	struct thread_state *thread;
	struct wire_throw_key key;
	struct wire_throw *record;
	__u64 now, rank;

	if (!target)
		return 0;
	read_utf16(named.type, sizeof(named.type), argument(regs, 0));
	key = (struct wire_throw_key){
		.serial = target->serial,
		.slot = target->slot,
		.rethrown = argument(regs, 4) & THROW_RETHROWN,
		.site = argument(regs, 2),
		.type_hash = hash_utf16(named.type),
	};
	now = bpf_ktime_get_ns();
	thread = current_thread();
	if (thread)
		thread->last_throw = now;
	if (bpf_map_lookup_elem(&unwanted_types, &key.type_hash))
		return 0;

	/* Something new is shown even in the midst of a storm. */
	rank = stream__rank(target, STREAM_EXCEPTIONS, now);
	if (count_throw(target, &key, &named))
		rank = 0;
	if (rank >= control.records_per_second) {
		count(target->totals.losses[STREAM_EXCEPTIONS].thinned, 1);
		return 0;
	}

	record = record__begin(target, STREAM_EXCEPTIONS, RECORD_THROW, sizeof(*record), now,
			       stream__stack(target, STREAM_EXCEPTIONS, rank, regs));
	if (!record)
		return 0;
	record->site = key.site;
	record->type_hash = key.type_hash;
	record->hresult = argument(regs, 3);
	record->flags = key.rethrown;
	read_utf16(record->type, sizeof(record->type), argument(regs, 0));
	if (!config.no_messages)
		read_utf16(record->message, sizeof(record->message), argument(regs, 1));
	record__send(record, rank < URGENT_THROWS);
	return 0;
}

/* The runtime aborts on an unhandled exception with the frame that threw still on the stack. */
SEC("tp_btf/signal_generate")
int on_abort(__u64 *arguments)
{
	struct task_struct *receiver = (void *)arguments[2];
	struct task_struct *current = bpf_get_current_task_btf();
	struct thread_state *thread;
	struct wire_target *target;
	struct wire_abort *record;

	if ((__u32)arguments[0] != SIGABRT || receiver->tgid != current->tgid)
		return 0;
	target = target__by_pid(current_pid());
	if (!target || !target__wants(target, STREAM_EXCEPTIONS))
		return 0;
	thread = bpf_task_storage_get(&threads, current, NULL, 0);
	record = record__begin(target, STREAM_EXCEPTIONS, RECORD_ABORT, sizeof(*record),
			       bpf_ktime_get_ns(), (void *)bpf_task_pt_regs(current));
	if (!record)
		return 0;
	record->last_throw = thread ? thread->last_throw : 0;
	record__send(record, true);
	return 0;
}
