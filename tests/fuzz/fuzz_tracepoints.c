/* A runtime binary: its tracepoint tables, USDT notes, table of functions and code. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_binary.h"

void fuzz__seeds(void)
{
	uint8_t bytes[FAKE_BINARY_SIZE];

	for (enum fake_layout layout = FAKE_LTTNG_2_12; layout <= FAKE_NOTES_ONLY; layout++) {
		fake_binary__build(bytes, layout, layout != FAKE_LTTNG_2_13);
		fuzz__add_seed(bytes, sizeof(bytes));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct runtime_image image;

	if (!fake_binary__read(data, size, &image))
		return 0;
	vec_for_each(site, &image.sites.all)
		fuzz__check(!site->probe || site->probe - site->function < site->function_size);
	runtime_image__free(&image);
	return 0;
}
