/* A ReadyToRun image, plain or composite, from its PE headers on. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_runtime.h"

static uint8_t bytes[FAKE_SIZE];

void fuzz__seeds(void)
{
	for (int composite = 0; composite < 2; composite++) {
		fake_runtime__build(bytes, 9, composite);
		fuzz__add_seed(bytes + FAKE_IMAGE, FAKE_IMAGE_CODE - FAKE_IMAGE);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_memory memory =
		fake_memory__over(bytes, FAKE_IMAGE + MIN(size, FAKE_SIZE - FAKE_IMAGE));

	memcpy(bytes + FAKE_IMAGE, data, memory.size - FAKE_IMAGE);
	fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 16);
	fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 32);
	return 0;
}
