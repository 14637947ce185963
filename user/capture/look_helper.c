#include "user/capture/look_helper.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "clr/library/async/call_threads.h"
#include "user/proc/procfs.h"
#include "user/stack/idle.h"
#include "user/stack/managed_names.h"
#include "user/stack/unwinder.h"

#define STACK_BYTES_LIMIT (256u << 10)
#define FRAME_POINTER_GUESSES 8
#define RELIST_NS (100 * NS_PER_MS)

/* As a state machine is, a runtime-async method is named without its parameters. */
static const struct frame *name_code(void *context, uint64_t address)
{
	const struct managed_code *code =
		managed_names__find(target__names(context), address, clock__monotonic());
	const struct frame *frame;
	char *name;

	if (!code || !code->name)
		return NULL;
	name = xstrndup(code->name, strcspn(code->name, "("));
	frame = frame__intern(FRAME_MANAGED, name, code->module);
	free(name);
	return frame;
}

static const struct location *locate(void *context, uint64_t address, uint64_t machine,
				     int32_t state)
{
	struct target *target = context;
	struct managed_names *names = target__names(target);
	const char *symbols = target->capture->options->lines.symbols;
	const struct managed_code *code;

	if (!address)
		return managed_names__locate_await(names, machine, state, symbols);
	code = managed_names__find(names, address, clock__monotonic());
	return code ? managed_names__locate(names, code, address, symbols) : NULL;
}

static bool is_whole(const struct stack *stack)
{
	return stack && stack->depth && stack->frames[stack->depth - 1]->kind != FRAME_CUT;
}

/*
 * The kernel does not tell the frame pointer. Most often libc has saved it. If not, it points to
 * one of the first words that point further up the stack.
 */
static const struct stack *walk(struct target *target, struct stack_snapshot *snapshot)
{
	const struct stack *first = unwinder__walk(target__unwinder(target), snapshot), *other;
	uint64_t start = snapshot->registers[REGISTER_SP];
	const uint64_t *words = snapshot->bytes;
	int guesses = is_whole(first) ? 0 : FRAME_POINTER_GUESSES;

	for (size_t i = 0; guesses && i < snapshot->size / WORD_SIZE; i++) {
		if (words[i] <= start + i * WORD_SIZE || words[i] >= start + snapshot->size)
			continue;
		guesses--;
		snapshot->registers[REGISTER_FP] = start + i * WORD_SIZE;
		other = unwinder__walk(target__unwinder(target), snapshot);
		if (is_whole(other)) {
			stack__unref(first);
			return other;
		}
		stack__unref(other);
	}
	return first;
}

static struct blocked_at find_blocked(pid_t pid, int64_t tid)
{
	int proc_fd = tid > 0 ? file__open_proc(pid, "", O_PATH) : -1;
	struct blocked_at at =
		proc_fd < 0 ? (struct blocked_at){ 0 } : procfs__blocked_at(proc_fd, (pid_t)tid);

	close_fd(&proc_fd);
	return at;
}

static const struct stack *unwind(void *context, const struct call_thread *thread, int64_t *tid)
{
	struct target *target = context;
	struct stack_snapshot snapshot = { clock__monotonic() };
	int64_t outside = thread_ids__outside(&target->thread_ids, target->process, thread->own_tid,
					      snapshot.monotonic_ns - RELIST_NS);
	struct blocked_at at = find_blocked(target->pid, outside);
	uint64_t size = thread->stack_base - at.stack_pointer;
	const struct stack *stack = NULL;
	struct cursor witness;
	void *bytes;

	if (!at.stack_pointer || at.stack_pointer >= thread->stack_base)
		return NULL;
	snapshot.reaches_top = size <= STACK_BYTES_LIMIT;
	snapshot.size = MIN(size, STACK_BYTES_LIMIT);
	snapshot.bytes = bytes = xcalloc(snapshot.size, 1);
	snapshot.registers[REGISTER_SP] = at.stack_pointer;
	snapshot.registers[REGISTER_PC] = at.instruction;
	witness = cursor__over(bytes, snapshot.size);
	cursor__seek(&witness, thread->witness_address - at.stack_pointer);
	if (memory__read(&target->memory.memory, at.stack_pointer, bytes, snapshot.size) &&
	    cursor__u64(&witness) == thread->witness)
		stack = walk(target, &snapshot);
	free(bytes);
	if (stack__is_idle(stack, NULL)) {
		stack__unref(stack);
		return NULL;
	}
	*tid = stack ? outside : UNKNOWN;
	return stack;
}

struct look_helper target__look_helper(struct target *target)
{
	bool wants_lines = target->capture->options->lines.scope != LINES_NOWHERE;

	return (struct look_helper){ name_code, unwind, target, wants_lines ? locate : NULL };
}
