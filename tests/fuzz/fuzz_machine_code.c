/* Machine code from a target, as each of the functions that take a rule from it reads it. */
#include "tests/fuzz/fuzz.h"
#include "user/stack/machine_code.h"
#include "user/stack/return_search.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("\x55\x41\x57\x53\x48\x83\xec\x20\xc5\xf8\x77\x48\x8d\x6c\x24\x30");
	fuzz__add_text_seed("\x55\x4c\x8d\x9c\x24\x10\xe0\xff\xff\xe8\1\1\1\1\x49\x8b\xe3");
	fuzz__add_text_seed("\x5b\x41\x5f\x5d\xe9\x10\xff\xff\xff");
}

static struct cursor input;

/* The input, repeated through all of memory. */
static size_t read_input(UNUSED const struct memory *memory, uint64_t address, void *buffer,
			 size_t size)
{
	for (size_t i = 0; input.size && i < size; i++)
		((uint8_t *)buffer)[i] = input.data[(address + i) % input.size];
	return input.size ? size : 0;
}

static void check(struct unwind_rule rule)
{
	fuzz__check(rule.kind == RULE_UNKNOWN || rule.kind == RULE_CUT ||
		    rule.cfa.offset >= WORD_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor code = cursor__over(data, MIN(size, PROLOGUE_BYTES));
	struct unwind_rule rule;

	for (size_t offset = 0; offset <= code.size; offset++)
		check(prologue__rule(code, offset, size % 2 ? 0 : (uint32_t)size * 8));
	if (epilogue__rule(code, size, size, &rule))
		check(rule);
	input = code;
	fuzz__check(return_search__rule(&(struct memory){ read_input }, 0).cfa.base <
		    REGISTER_COUNT);
	if (size >= CALL_BYTES)
		machine_code__ends_in_call(data + size - CALL_BYTES);
	return 0;
}
