/* A method's machine code, and a pattern against a name: the input serves as all three. */
#include <string.h>

#include "clr/metadata/method_pattern.h"
#include "tests/fuzz/fuzz.h"
#include "user/capture/method_exits.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("Shelf<int>::Put(string)\nShop.Shelf<List<Int32>>.Put(String)");
	fuzz__add_text_seed("\x74\x01\xc3\x48\xff\xe0\x75\xf8\xc3");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct method_exits exits = method_exits__find(cursor__over(data, size), 0x1000);
	char *text = fuzz__string(data, size), *name = text;
	const char *pattern = strsep(&name, "\n");

	for (size_t i = 0; i < exits.count; i++)
		fuzz__check(exits.addresses[i] - 0x1000 < size);
	fuzz__check(method_pattern__match(pattern, pattern) > MATCH_SIMILAR);
	method_pattern__match(pattern, name ?: "");
	free(text);
	return 0;
}
