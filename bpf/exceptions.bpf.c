/* Throws: every one is counted by type and site, and as many as the rate allows are sent. */
#include "bpf/record.h"

/* The first few of a second are read at once, while a crashing process can still be asked. */
#define URGENT_THROWS 10
#define NEW_PATHS_PER_SECOND 200
#define STRING_CHARACTERS_AT 12
#define SI_KERNEL 0x80 /* the code of a fault that has no address */
/* NativeAOT's debug header points to pairs of a name and an address. The first is of its report. */
#define DEBUG_HEADER_GLOBALS_AT 24
#define CRASH_REPORT_PIECE 2048
#define FRAME_LIMIT 40
#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THROW_KEY_LIMIT);
	__type(key, struct wire_throw_key);
	__type(value, struct wire_throw_count);
} throws SEC(".maps");

/* Keys whose site is code that can be freed. Only a throw's own stack tells whose it is then. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, THROW_KEY_LIMIT);
	__type(key, struct wire_throw_key);
	__type(value, __u8);
} unsteady_throws SEC(".maps");

/* Types that user space has found not to match its filter. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u8);
} unwanted_types SEC(".maps");

/* Part of a stack. A read costs the same for one frame as for the many small ones after it. */
struct stack_window {
	__u64 in_use; /* a uprobe program can be preempted by another */
	__u64 address, size;
	__u8 bytes[STACK_PAGE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_window);
} stack_windows SEC(".maps");

/* Global, or the verifier of Linux 6.1 would check all that follows once for each length. */
__attribute__((noinline)) __u64 hash_type(const struct wire_throw_count *entry)
{
	__u64 hash = FNV_BASIS;

	for (int i = 0; entry && i < THROW_TYPE_UNITS && entry->type[i]; i++)
		hash = (hash ^ entry->type[i]) * FNV_PRIME;
	return hash;
}

/*
 * Without a @window, or across the end of a page, it reads just the one frame. Global, since each
 * branch within a loop multiplies the work of Linux 6.1's verifier.
 */
__attribute__((noinline)) int read_frame(struct stack_window *window, __u64 address,
					 struct frame_record *record)
{
	__u64 rest_of_page = STACK_PAGE - address % STACK_PAGE, at;

	if (!record)
		return false;
	if (!window || rest_of_page < sizeof(*record))
		return bpf_probe_read_user(record, sizeof(*record), (void *)address) == 0;
	if (address - window->address >= window->size) {
		barrier_var(rest_of_page);
		if (rest_of_page > STACK_PAGE ||
		    bpf_probe_read_user(window->bytes, rest_of_page, (void *)address))
			return false;
		window->address = address;
		window->size = rest_of_page;
	}
	at = address - window->address;
	barrier_var(at);
	if (at > STACK_PAGE - sizeof(*record))
		return false;
	*record = *(struct frame_record *)(window->bytes + at);
	return true;
}

static __always_inline __u64 walk(struct stack_window *window, const struct wire_target *target,
				  __u64 hash, __u64 frame)
{
	__u64 first = target->runtime_start, last = target->runtime_end - 1, outside = 0, code;
	struct frame_record record = { 0 };

	for (int i = 0; i < FRAME_LIMIT && outside < THROW_PATH_FRAMES; i++) {
		if (!frame || !read_frame(window, frame, &record))
			break;
		code = frame_record__return_address(&record);
		hash = (hash ^ code) * FNV_PRIME;
		/* The sign of either difference, for a comparison would be such a branch. */
		outside += ((code - first) | (last - code)) >> 63;
		frame = record.caller;
	}
	return hash | 1;
}

/*
 * The event's own ExceptionEIP does not tell where the throw was: it is the thrower's caller up to
 * .NET 8, and not managed code after that. So the chain of frame pointers is hashed as well. This
 * is a global function so that the verifier checks its loops once.
 */
__attribute__((noinline)) __u64 hash_call_path(__u64 hash, __u64 frame, __u64 slot)
{
	struct stack_window *window = bpf_map_lookup_elem(&stack_windows, &(__u32){ 0 });
	const struct wire_target *target = &targets[slot % TARGET_LIMIT];

	if (!window || __sync_lock_test_and_set(&window->in_use, 1))
		return walk(NULL, target, hash, frame);
	window->size = 0;
	hash = walk(window, target, hash, frame);
	window->in_use = 0;
	return hash;
}

/* Finds or makes the entry for @key, whose path it may have to give up. */
static __always_inline struct wire_throw_count *entry_for(struct wire_target *target,
							  struct wire_throw_key *key,
							  const struct wire_throw_count *empty,
							  __u64 now)
{
	struct wire_throw_count *entry = bpf_map_lookup_elem(&throws, key);

	if (entry)
		return entry;
	if (control.throws_nearly_full ||
	    window__rank(&target->new_throw_paths, now) >= NEW_PATHS_PER_SECOND)
		key->path_hash = 0;
	bpf_map_update_elem(&throws, key, empty, BPF_NOEXIST);
	return bpf_map_lookup_elem(&throws, key);
}

static __always_inline __s64 gcs_begun(const struct wire_target *target)
{
	__u64 index, foreground[2];

	if (!target->gc_index ||
	    bpf_probe_read_user(&index, sizeof(index), (void *)target->gc_index) ||
	    bpf_probe_read_user(foreground, sizeof(foreground), (void *)target->foreground_gcs))
		return -1;
	return (__s64)(index + foreground[0] + foreground[1]);
}

static __always_inline enum throw_sent send_throw(struct pt_regs *regs, struct wire_target *target,
						  const struct wire_throw_key *key, __u64 ordinal,
						  __u64 now, __u64 rank, bool is_new)
{
	bool needs_stack = is_new || (rank < control.stacks_per_second &&
				      bpf_map_lookup_elem(&unsteady_throws, key));
	struct wire_throw *record = record__begin(
		target, STREAM_EXCEPTIONS, RECORD_THROW, sizeof(*record), now,
		needs_stack ? regs : stream__stack(target, STREAM_EXCEPTIONS, rank, regs));
	enum throw_sent sent;

	if (!record)
		return SENT_NOTHING;
	sent = record->header.stack_at ? SENT_WITH_STACK : SENT_BARE;
	record->key = *key;
	record->ordinal = ordinal;
	record->gcs_begun = gcs_begun(target);
	record->hresult = (__u32)argument(regs, 3);
	read_utf16(record->type, sizeof(record->type), argument(regs, 0));
	if (!config.no_messages)
		read_utf16(record->message, sizeof(record->message), argument(regs, 1));
	record__send(record, needs_stack || rank < URGENT_THROWS);
	return sent;
}

static __always_inline void send_fail_fast(struct pt_regs *regs, struct wire_target *target)
{
	__u64 text = current_probe(regs) == PROBE_FAIL_FAST
			     ? argument(regs, 1)
			     : argument(regs, 0) + STRING_CHARACTERS_AT;
	struct wire_fail_fast *record = record__begin(target, STREAM_EXCEPTIONS, RECORD_FAIL_FAST,
						      sizeof(*record), bpf_ktime_get_ns(), NULL);

	if (!record)
		return;
	record->message[0] = 0;
	if (!config.no_messages)
		read_utf16(record->message, sizeof(record->message), text);
	record__send(record, true);
}

/* ExceptionThrown_V1(type, message, ip, hresult, flags). */
SEC("uprobe")
int on_throw(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_EXCEPTIONS);
	struct wire_throw_count empty = { 0 }, *entry;
	struct thread_state *thread;
	struct wire_throw_key key;
	__u64 now, rank, sent, ordinal = 0;
	bool is_new;

	if (!target)
		return 0;
	if (current_probe(regs) != PROBE_THROW) {
		send_fail_fast(regs, target);
		return 0;
	}
	now = bpf_ktime_get_ns();
	thread = current_thread();
	if (thread)
		thread->last_throw = now;
	read_utf16(empty.type, sizeof(empty.type), argument(regs, 0));
	key.type_hash = hash_type(&empty);
	if (bpf_map_lookup_elem(&unwanted_types, &key.type_hash))
		return 0;

	count(target->totals.throws, 1);
	key.serial = target->serial;
	key.slot = target->slot;
	key.rethrown = argument(regs, 4) & THROW_RETHROWN;
	key.path_hash = hash_call_path(argument(regs, 2), frame_pointer(regs), target->slot);
	entry = entry_for(target, &key, &empty, now);
	if (entry)
		ordinal = __sync_fetch_and_add(&entry->count, 1) + 1;
	else
		count(target->totals.throws_unsorted, 1);

	/* Something new is shown even in the midst of a storm, and again once its stack fits. */
	is_new = entry && entry->sent != SENT_WITH_STACK &&
		 (entry->sent == SENT_NOTHING || has_room_for_stacks());
	rank = stream__admit(target, STREAM_EXCEPTIONS, now);
	if (!is_new && rank >= control.records_per_second) {
		count(target->totals.losses[STREAM_EXCEPTIONS].thinned, 1);
		return 0;
	}
	sent = send_throw(regs, target, &key, ordinal, now, rank, is_new);
	if (entry && sent > entry->sent)
		entry->sent = sent;
	return 0;
}

static __always_inline bool has_handler(struct task_struct *task, __u32 signal)
{
	struct sighand_struct *all = BPF_CORE_READ(task, sighand);

	switch (signal) {
	case SIGILL:
		return BPF_CORE_READ(all, action[SIGILL - 1].sa.sa_handler);
	case SIGBUS:
		return BPF_CORE_READ(all, action[SIGBUS - 1].sa.sa_handler);
	case SIGFPE:
		return BPF_CORE_READ(all, action[SIGFPE - 1].sa.sa_handler);
	default:
		return BPF_CORE_READ(all, action[SIGSEGV - 1].sa.sa_handler);
	}
}

/*
 * Notes a fault, and returns true if it is the end. For one in native code the runtime takes its
 * handler away and lets the instruction fail again. Its test for an overflow is the one used here.
 */
static __always_inline bool note_fault(struct wire_fault *fault, struct task_struct *task,
				       __u32 signal, struct kernel_siginfo *info)
{
	int code = BPF_CORE_READ(info, si_code);

	if (code <= 0)
		return false;
	fault->time = bpf_ktime_get_ns();
	fault->address = (__u64)BPF_CORE_READ(info, _sifields._sigfault._addr);
	fault->has_address = code != SI_KERNEL && (signal == SIGSEGV || signal == SIGBUS);
	fault->is_overflow = signal == SIGSEGV && fault->has_address &&
			     fault->address - (user_registers(task)->sp - config.page_size) <
				     2ULL * config.page_size;
	return fault->is_overflow || !has_handler(task, signal);
}

/* Of a buffer that is filled from its start: a page that was never written cannot be read. */
static __always_inline void read_touched(char *text, __u64 address)
{
	for (int at = 0; at < CRASH_REPORT_SIZE; at += CRASH_REPORT_PIECE)
		read_unsized(text + at, CRASH_REPORT_PIECE, address + at);
}

/* The process will be gone before user space could read it. */
static __always_inline void send_crash_report(struct wire_target *target)
{
	struct wire_crash_report *record;
	__u64 globals, first[2];

	if (!target->debug_header || config.no_messages ||
	    bpf_probe_read_user(&globals, sizeof(globals),
				(void *)target->debug_header + DEBUG_HEADER_GLOBALS_AT) ||
	    bpf_probe_read_user(first, sizeof(first), (void *)globals))
		return;
	record = record__begin(target, STREAM_EXCEPTIONS, RECORD_CRASH_REPORT, sizeof(*record),
			       bpf_ktime_get_ns(), NULL);
	if (!record)
		return;
	read_touched(record->text, first[1]);
	record__send(record, false);
}

/* The runtime aborts on an unhandled exception with the frame that threw still on the stack. */
SEC("tp_btf/signal_generate")
int on_abort(__u64 *arguments)
{
	struct task_struct *receiver = (void *)arguments[2];
	struct task_struct *current = bpf_get_current_task_btf();
	__u32 signal = arguments[0];
	bool is_fault =
		signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
	struct thread_state *thread;
	struct wire_target *target;
	struct wire_abort *record;

	if ((signal != SIGABRT && !is_fault) || receiver->tgid != current->tgid)
		return 0;
	target = current_target(STREAM_EXCEPTIONS);
	if (!target)
		return 0;
	thread = current_thread();
	if (is_fault &&
	    (!thread || !note_fault(&thread->last_fault, current, signal, (void *)arguments[1])))
		return 0;
	if (!is_fault)
		send_crash_report(target);
	record = record__begin(target, STREAM_EXCEPTIONS, is_fault ? RECORD_FAULT : RECORD_ABORT,
			       sizeof(*record), bpf_ktime_get_ns(), user_registers(current));
	if (!record)
		return 0;
	record->last_throw = thread ? thread->last_throw : 0;
	record->last_fault = thread ? thread->last_fault : (struct wire_fault){ 0 };
	record__send(record, true);
	return 0;
}
