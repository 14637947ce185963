/* The sizes and durations that users type, and the text that targets supply. */
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "tests/fuzz/fuzz.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("1h30m");
	fuzz__add_text_seed("1.5GiB");
	fuzz__add_text_seed("caf\xc3\xa9 \x1b[2J \xe2\x80\xae");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz__string(data, size);
	char out[64];
	int64_t value;

	if (units__parse_duration(text, 1, &value) == 0)
		fuzz__check(value >= 0 && units__duration(value).text[0]);
	if (units__parse_bytes(text, &value) == 0)
		fuzz__check(value >= 0 && units__bytes(value).text[0]);

	fuzz__check(text__from_utf16(out, sizeof(out), data, size / 2) == strlen(out));
	for (const char *at = text__printable(out, sizeof(out), text); *at;)
		fuzz__check(!text__is_unsafe(text__next(&at)));
	free(text);
	return 0;
}
