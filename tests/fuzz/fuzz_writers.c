/* The code of a runtime without LTTng: one long function, and then short ones. */
#include "tests/fuzz/fuzz.h"
#include "usdt/locate.h"

#define TEXT 0x1000
#define PROVIDER 0x10000
#define EVENTS 100
#define LONG_FUNCTION 0xe00
#define SHORT_FUNCTION 16
#define SHORT_FUNCTIONS 32

static uint8_t seed[LONG_FUNCTION + SHORT_FUNCTIONS * SHORT_FUNCTION];

static size_t put(size_t at, const char *opcode, uint64_t operand, size_t size)
{
	uint8_t *end = mempcpy(seed + at, opcode, strlen(opcode));

	memcpy(end, &operand, size);
	return end + size - seed;
}

static size_t put_global(size_t at, const char *opcode, uint64_t global)
{
	return put(at, opcode, global - (TEXT + at + strlen(opcode) + 4), 4);
}

void fuzz__seeds(void)
{
	size_t at = 0;

	for (uint64_t id = 1; id <= EVENTS; id++) {
		at = put_global(at, "\x48\x8b\x3d", PROVIDER);
		at = put(put(at, "\x6a", id, 1), "\x5e\x31\xc9", 0, 0);
		at = put(put(at, "\x48\xba", 0x200008000, 8), "\xff\xd3", 0, 0);
		at = put_global(at, "\x48\x89\x05", PROVIDER + 8 * id);
	}
	for (uint64_t i = 0; i < SHORT_FUNCTIONS; i++)
		put_global(LONG_FUNCTION + i * SHORT_FUNCTION, "\x55\x48\x8b\x3d",
			   PROVIDER + 8 * i);
	fuzz__add_seed(seed, sizeof(seed));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_section text = { .address = TEXT, .bytes = cursor__over(data, size) };
	int32_t entries[SHORT_FUNCTIONS + 1][2] = { 0 };
	struct function_table functions = { TEXT, cursor__over(entries, sizeof(entries)),
					    TEXT + size };
	struct usdt_sites sites = { 0 };

	for (int i = 0; i < SHORT_FUNCTIONS; i++)
		entries[i + 1][0] = LONG_FUNCTION + i * SHORT_FUNCTION;
	writers__collect(&sites, &text, &functions);
	fuzz__check(sites.all.count || size != sizeof(seed) || memcmp(data, seed, size) != 0);
	vec_for_each(site, &sites.all)
		fuzz__check(site->function - TEXT + site->function_size <= size);
	usdt_sites__free(&sites);
	return 0;
}
