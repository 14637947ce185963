/* The runtime's tables and its contract descriptor, beside an assembly that stays whole. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_runtime.h"

static uint8_t bytes[FAKE_SIZE];

void fuzz__seeds(void)
{
	for (int version = 7; version <= 9; version += 2) {
		fake_runtime__build(bytes, version, false);
		fuzz__add_seed(bytes + FAKE_MAP, FAKE_SIZE - FAKE_MAP);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_memory memory = fake_memory__over(bytes, FAKE_SIZE);

	fake_runtime__build(bytes, 9, false);
	memcpy(bytes + FAKE_MAP, data, MIN(size, FAKE_SIZE - FAKE_MAP));
	fake_runtime__ask_tables(&memory, FAKE_JITTED + 0x200);
	fuzz__check(memory.reads < 100000);
	return 0;
}
