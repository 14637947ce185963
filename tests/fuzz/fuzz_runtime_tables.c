/* The runtime's tables and its contract descriptor, beside an assembly that stays whole. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_runtime.h"

static uint8_t bytes[FAKE_SIZE];

/* An input is a version, and then all that follows the assembly. */
#define START FAKE_DESCRIPTOR_TEXT

void fuzz__seeds(void)
{
	for (int version = 7; version <= 11; version++) {
		fake_runtime__build(bytes, version, false);
		bytes[START - 1] = version;
		fuzz__add_seed(bytes + START - 1, FAKE_SIZE - START + 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_memory memory = fake_memory__over(bytes, FAKE_SIZE);

	fake_runtime__build(bytes, 11, false);
	memcpy(bytes + START - 1, data, MIN(size, FAKE_SIZE - START + 1));
	fake_runtime__ask_tables(&memory, bytes[START - 1], FAKE_JITTED + 0x200);
	fuzz__check(memory.reads < 100000);
	return 0;
}
