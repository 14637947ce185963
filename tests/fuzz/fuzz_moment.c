/* What users type after --from and --to. */
#include "base/clock.h"
#include "tests/fuzz/fuzz.h"
#include "user/store/moment.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("-1m30s");
	fuzz__add_text_seed("09:30:05.250");
	fuzz__add_text_seed("2026-01-31T09:30:05.5+02:00");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int64_t start = 1767225600 * NS_PER_SEC;
	char *text = fuzz__string(data, size);
	struct moment moment;

	if (moment__parse(&moment, text) == 0)
		fuzz__check(moment__resolve(&moment, start, start + NS_PER_SEC, INT64_MIN) !=
			    INT64_MIN);
	free(text);
	return 0;
}
