/* A copy of gen0 memory. */
#include "clr/heap/census.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_types.h"

void fuzz__seeds(void)
{
	static const uint64_t objects[] = {
		FAKE_OBJECT, 1, 2, 0, FAKE_WORD_ARRAY, 1, 5, 0, 0, 0, 0, 0, FAKE_FREE_SPACE, 0, 0,
	};

	fuzz__add_seed(objects, sizeof(objects));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct census census = { 0 };

	if (census__add_objects(&census, fake_types(), cursor__over(data, size)))
		fuzz__check(census.bytes <= size);
	vec__free(&census.rows);
	return 0;
}
