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
