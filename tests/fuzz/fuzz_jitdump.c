/* A jitdump, read as it would be from a file. */
#include "perfmap/symbol_file.h"
#include "tests/fuzz/fuzz.h"

void fuzz__seeds(void)
{
	const uint64_t dump[] = {
		0x14a695444, 40,  0, 0, 0, /* the header, then a load of "A" */
		64ULL << 32, 100, 0, 0, 0x1000, 16, 0, 'A',
	};

	fuzz__add_seed(dump, sizeof(dump));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct symbol_folder folder = { .path = "" };
	struct symbol_file file;

	symbol_file__init(&file, &jitdump_format);
	file.fd = fuzz__file(data, size);
	symbol_file__follow(&file, &folder);
	code_map__at(&file.map, 0x1000, 150);
	symbol_file__free(&file);
	return 0;
}
