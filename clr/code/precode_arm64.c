#include "base/instruction_arm64.h"
#include "clr/code/precode.h"

#define PRECODE_INSTRUCTIONS 4
#define LITERAL_OFFSET 0x00ffffe0
#define LOAD_X10 0x5800000a
#define LOAD_X11 0x5800000b
#define LOAD_X12 0x5800000c
#define JUMP_X11 0xd61f0160
#define BARRIER 0xd50339bf /* dmb ishld */

/* From .NET 7 on, it loads the method into x12 from the data page that follows. */
uint64_t precode__method(const struct memory *memory, uint64_t address)
{
	struct peek peek = { memory };

	for (int i = 0; i < PRECODE_INSTRUCTIONS; i++, address += INSTRUCTION_SIZE) {
		uint32_t word = peek__u32(&peek, address), load = word & ~LITERAL_OFFSET;
		uint64_t method;

		if (load == LOAD_X12) {
			method = peek__u64(&peek, address + a64__signed_field(word, 5, 19) *
								    INSTRUCTION_SIZE);
			return peek.failed ? 0 : method;
		}
		if (load != LOAD_X10 && load != LOAD_X11 && word != JUMP_X11 && word != BARRIER)
			break;
	}
	return 0;
}
