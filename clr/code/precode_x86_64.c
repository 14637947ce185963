#include "clr/code/precode.h"

#define JUMP_INDIRECT "\xff\x25"
#define JUMP_INDIRECT_SIZE 6
#define LOAD_R10 "\x4c\x8b\x15"
#define LOAD_R10_SIZE 7
#define SET_R10 "\x49\xba"
#define CALL 0xe8
#define JUMP 0xe9
#define FIXUP_UNPATCHED 0x5e
#define FIXUP_PATCHED 0x5f
#define FIXUP_SIZE 8ULL

uint64_t precode__method(const struct memory *memory, uint64_t address)
{
	struct peek peek = { memory };
	uint8_t code[JUMP_INDIRECT_SIZE + LOAD_R10_SIZE];
	size_t at;
	uint64_t method = 0;

	peek__bytes(&peek, address, code, sizeof(code));
	at = memcmp(code, JUMP_INDIRECT, 2) ? 0 : JUMP_INDIRECT_SIZE;
	if (!memcmp(code + at, LOAD_R10, 3)) {
		/* From .NET 7 on it is on the data page that follows. */
		int32_t distance = (int32_t)peek__u32(&peek, address + at + 3);

		method = peek__u64(&peek, address + at + LOAD_R10_SIZE + distance);
	} else if (!memcmp(code, SET_R10, 2)) {
		method = peek__u64(&peek, address + 2);
	} else if ((code[0] == CALL && code[5] == FIXUP_UNPATCHED) ||
		   (code[0] == JUMP && code[5] == FIXUP_PATCHED)) {
		/* On .NET 6 a run of them ends in the first method, and each has two indexes. */
		method = peek__u64(&peek, address + (code[7] + 1) * FIXUP_SIZE) + code[6] * 8ULL;
	}
	return peek.failed ? 0 : method;
}
