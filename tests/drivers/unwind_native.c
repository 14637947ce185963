/* unwind_native TID: stops a thread of a test's own program, and prints its stack, leaf first. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/maps.h"
#include "base/memory.h"
#include "user/stack/unwinder.h"

static uint8_t bytes[256 << 10];

static bool take_snapshot(pid_t tid, struct stack_snapshot *snapshot)
{
	struct user_regs_struct registers;
	struct process_memory process;
	uint64_t top;
	struct maps maps;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
	    waitpid(tid, NULL, __WALL) < 0 || ptrace(PTRACE_GETREGS, tid, 0, &registers) ||
	    process_memory__open(&process, tid, O_RDONLY) || maps__read(&maps, tid))
		return false;
	top = registers.fs_base > registers.rsp ? registers.fs_base
						: maps__find(&maps, registers.rsp)->end;
	snapshot->registers[REGISTER_PC] = registers.rip;
	snapshot->registers[REGISTER_SP] = registers.rsp;
	snapshot->registers[REGISTER_FP] = registers.rbp;
	snapshot->bytes = bytes;
	snapshot->size = process.memory.read(&process.memory, registers.rsp, bytes,
					     MIN(top - registers.rsp, sizeof(bytes)));
	snapshot->reaches_top = snapshot->size < sizeof(bytes);
	maps__free(&maps);
	process_memory__close(&process);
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
	symbols = symbols__new();
	unwinder = unwinder__new(symbols, tid, NULL, (struct unwind_options){});
	stack = unwinder__walk(unwinder, &snapshot);
	for (size_t i = 0; i < stack->depth; i++)
		puts(stack->frames[i]->name);
	stack__unref(stack);
	unwinder__free(unwinder);
	symbols__free(symbols);
	return 0;
}
