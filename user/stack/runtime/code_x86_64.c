/* The runtime's stubs are written by hand, and each saves and passes registers in its own way. */
#include "user/stack/runtime/findings.h"

#define PUSH_FRAME "\x55\x48\x89\xe5"		     /* push rbp; mov rbp, rsp */
#define PUSH_RBX "\x53"				     /* push rbx */
#define PUSH_KEPT "\x41\x57\x41\x56\x41\x55\x41\x54" /* r15 to r12 */
#define PUSH_ARGUMENTS "\x41\x51\x41\x50\x51\x52\x56\x57"

static const struct {
	const char *start, *later, *work;
} stubs[] = {
	/* ThePreStub passes the method in r10 to its worker. */
	{ PUSH_FRAME PUSH_RBX PUSH_KEPT PUSH_ARGUMENTS, "\x4c\x89\xd6\xe8", "preparing a method" },
	/* OnCallThresholdReachedStub passes its token in rax. */
	{ PUSH_FRAME PUSH_RBX PUSH_KEPT PUSH_ARGUMENTS, "\x48\x89\xc6\xe8", WORK_TIERING },
	/* DelayLoad_MethodCall and DelayLoad_Helper are entered with two words pushed. */
	{ PUSH_KEPT PUSH_ARGUMENTS, "\x48\x89\xc6", WORK_BINDING },
	/* ResolveWorkerAsmStub is entered with one, and passes the call's cell in r11. */
	{ PUSH_RBX PUSH_KEPT PUSH_ARGUMENTS, "\x4c\x89\xde", "interface dispatch" },
	/* NDirectImportThunk passes the method in r10. */
	{ PUSH_ARGUMENTS, "\x4c\x89\xd7\xe8", "binding a P/Invoke" },
	/* JIT_ByRefWriteBarrier copies from rsi to rdi through rcx, and moves rdi on. */
	{ "\x48\x8b\x0e\x48\x89\x0f", "\x48\x83\xc7\x08", WORK_BARRIER },
};

const char *runtime_code__stub_work(struct cursor code)
{
	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++) {
		size_t length = strlen(stubs[i].start);

		if (code.size >= length && !memcmp(code.data, stubs[i].start, length) &&
		    memmem(code.data, code.size, stubs[i].later, strlen(stubs[i].later)))
			return stubs[i].work;
	}
	return NULL;
}

bool runtime_code__next_branch(struct cursor *code, uint64_t address, enum branch_kind kind,
			       uint64_t *target)
{
	static const uint8_t opcodes[] = {
		[BRANCH_CALL] = 0xe8, [BRANCH_JUMP] = 0xe9, [BRANCH_SHORT_JUMP] = 0xeb
	};
	size_t width = kind == BRANCH_SHORT_JUMP ? sizeof(int8_t) : sizeof(int32_t);
	const uint8_t *found = NULL;
	struct cursor operand;

	if (cursor__left(code) > width)
		found = memchr(code->data + code->at, opcodes[kind], cursor__left(code) - width);
	if (!found)
		return false;
	code->at = found + 1 - code->data;
	operand = *code;
	*target = address + code->at + width +
		  (kind == BRANCH_SHORT_JUMP ? (int8_t)cursor__u8(&operand)
					     : (int32_t)cursor__u32(&operand));
	return true;
}
