/* unwind_native TID: stops a thread of a test's own program, and prints its stack, leaf first. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/memory.h"
#include "user/stack/unwinder.h"

#define START_STACK_FIELD 28

static uint8_t bytes[256 << 10];

/* As the kernel's copy does, it ends with the page where the stack began, below the environment. */
static uint64_t top_of_main_stack(pid_t tid)
{
	char *text = file__read_proc(tid, "stat", PAGE_SIZE, NULL);
	const char *field = text ? strrchr(text, ')') : NULL;
	uint64_t top;

	for (int number = 2; field && number < START_STACK_FIELD; number++)
		field = strchr(field + 1, ' ');
	top = field ? (strtoull(field, NULL, 10) | (PAGE_SIZE - 1)) + 1 : 0;
	free(text);
	return top;
}

static struct process_memory process;

static bool take_snapshot(pid_t tid, struct stack_snapshot *snapshot)
{
	struct user_regs_struct registers;
	uint64_t top;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
	    waitpid(tid, NULL, __WALL) < 0 || ptrace(PTRACE_GETREGS, tid, 0, &registers) ||
	    process_memory__open(&process, tid, O_RDONLY))
		return false;
	top = registers.fs_base > registers.rsp ? registers.fs_base : top_of_main_stack(tid);
	snapshot->registers[REGISTER_PC] = registers.rip;
	snapshot->registers[REGISTER_SP] = registers.rsp;
	snapshot->registers[REGISTER_FP] = registers.rbp;
	snapshot->bytes = bytes;
	snapshot->size = process.memory.read(&process.memory, registers.rsp, bytes,
					     MIN(top - registers.rsp, sizeof(bytes)));
	snapshot->reaches_top = snapshot->size < sizeof(bytes);
	return true;
}

int main(int argc, char **argv)
{
	pid_t tid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	struct stack_snapshot snapshot = {};
	struct unwinder *unwinder;
	const struct stack *stack;
	struct symbols *symbols;

	if (!take_snapshot(tid, &snapshot)) {
		perror("unwind_native");
		return 1;
	}
	symbols = symbols__new(NULL, NULL);
	unwinder = unwinder__new(symbols, tid, &process.memory, NULL, (struct unwind_options){});
	stack = unwinder__walk(unwinder, &snapshot);
	for (size_t i = 0; i < stack->depth; i++)
		puts(stack->frames[i]->name);
	stack__unref(stack);
	unwinder__free(unwinder);
	symbols__free(symbols);
	return 0;
}
