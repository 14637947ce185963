/* Methods being compiled and freed. Argument numbers follow ClrEtwAll.man. */
#include "bpf/record.h"

/* Compiling can run a static constructor, which needs compiling too. The latest few are kept. */
static __always_inline void started(struct pt_regs *regs, __u64 now)
{
	struct thread_state *thread = current_thread();

	if (!thread)
		return;
	thread->compiling[thread->compiles++ % JIT_NESTING] = (struct jit_start){
		.method_id = argument(regs, 0),
		.began = now,
		.il_size = argument(regs, 3),
	};
}

static __always_inline struct jit_start take_start(__u64 method_id)
{
	struct thread_state *thread = current_thread();
	struct jit_start found = { 0 };

	for (__u32 back = 1; thread && back <= JIT_NESTING; back++) {
		struct jit_start *start =
			&thread->compiling[(thread->compiles - back) % JIT_NESTING];

		if (start->method_id == method_id) {
			found = *start;
			start->method_id = 0;
			thread->compiles -= back;
			break;
		}
	}
	return found;
}

static __always_inline void loaded(struct pt_regs *regs, struct wire_target *target, __u64 now)
{
	__u32 flags = argument(regs, 5);
	struct wire_method_load *record;
	struct jit_start start;

	/* The same event announces stubs and, if another session asks, precompiled code. */
	if ((flags & (METHOD_JITTED | METHOD_HELPER)) != METHOD_JITTED)
		return;
	start = take_start(argument(regs, 0));
	count(target->totals.jit_count, 1);
	if (start.began)
		count(target->totals.jit_ns, now - start.began);

	record = record__begin(
		target, STREAM_JIT, RECORD_METHOD_LOAD, sizeof(*record), now,
		stream__stack(target, STREAM_JIT, stream__rank(target, STREAM_JIT, now), regs));
	if (!record)
		return;
	record->began = start.began;
	record->il_size = start.il_size;
	record->method_id = argument(regs, 0);
	record->start = argument(regs, 2);
	record->size = argument(regs, 3);
	record->flags = flags;
	record->has_prologue = bpf_probe_read_user(record->prologue, sizeof(record->prologue),
						   (void *)record->start) == 0;
	bpf_get_current_comm(record->thread_name, sizeof(record->thread_name));
	read_utf16(record->type, sizeof(record->type), argument(regs, 6));
	read_utf16(record->name, sizeof(record->name), argument(regs, 7));
	read_utf16(record->signature, sizeof(record->signature), argument(regs, 8));
	/* A breakpoint may have to follow it. */
	record__send(record, target__wants(target, STREAM_CALLS));
}

static __always_inline void unloaded(struct pt_regs *regs, struct wire_target *target, __u64 now)
{
	struct wire_method_unload *record =
		record__begin(target, STREAM_JIT, RECORD_METHOD_UNLOAD, sizeof(*record), now, NULL);

	if (!record)
		return;
	record->start = argument(regs, 2);
	record__send(record, false);
}

SEC("uprobe")
int on_jit(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_JIT);
	__u64 now = bpf_ktime_get_ns();

	if (!target)
		return 0;
	if ((target->flags & TARGET_HOLD_AT_COMPILE) && !target->was_held_at_compile) {
		target->was_held_at_compile = true;
		lifecycle__send(LIFECYCLE_PROGRESS, target->pid, 0, true);
	}
	if (current_probe(regs) == PROBE_JIT_STARTED)
		started(regs, now);
	else if (current_probe(regs) == PROBE_METHOD_LOAD)
		loaded(regs, target, now);
	else
		unloaded(regs, target, now);
	return 0;
}
