/* Machine code from an arm64 target, as each of its readers takes it. */
#include "clr/accessor.h"
#include "clr/code/precode.h"
#include "tests/fuzz/fuzz.h"
#include "usdt/locate.h"
#include "user/capture/method_exits.h"
#include "user/stack/machine_code.h"
#include "user/stack/return_search.h"

void fuzz__seeds(void)
{
	/* stp x29, x30; mov x29, sp; adrp x8; ldr w8; bl; ldp x29, x30; ret */
	static const uint32_t function[] = { 0xa9ba7bfd, 0x910003fd, 0xb0000008, 0xb9400908,
					     0x97fffffe, 0xa8c67bfd, 0xd65f03c0 };

	fuzz__add_seed(function, sizeof(function));
}

static void check_read(void *text, uint64_t instruction, uint64_t global UNUSED)
{
	const struct elf_section *section = text;

	fuzz__check(instruction - section->address < section->bytes.size);
}

static void check_load(void *text, uint64_t instruction, uint64_t global,
		       enum load_kind kind UNUSED)
{
	check_read(text, instruction, global);
}

static void read_as_runtime(struct cursor code)
{
	struct elf_section text = { 0x1000, code };
	struct usdt_site site = { .function = text.address, .function_size = code.size };
	registrations found = { 0 };

	code__each_global_read(&text, 1, UINT64_MAX, 0, check_read, &text);
	code__each_load(&text, check_load, &text);
	code__place_probes(&text, &(struct usdt_sites){ .all = { .items = &site, .count = 1 } });
	fuzz__check(site.stack_used <= STACK_USED_LIMIT && site.stack_used % 8 == 0 &&
		    site.probe % 4 == 0 && site.probe < text.address + code.size);
	code__find_event_log(&text, &site);
	code__read_registrations(&text, text.address, code.size, &found);
	vec__free(&found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer_memory memory = buffer_memory__over(data, size);
	struct cursor code = cursor__over(data, size);
	struct accessor accessor;
	struct unwind_rule rule;

	read_as_runtime(code);
	accessor__decode(&accessor, &memory.memory, 0);
	accessor__find_tested_global(&memory.memory, 0);
	precode__method(&memory.memory, 0);
	fuzz__check(method_exits__find(code, 0x1000).count <= BREAKPOINT_LIMIT);
	fuzz__check(prologue__rule(code, size, 0).kind == RULE_CALL);
	fuzz__check(return_search__rule(&memory.memory, 0).cfa.base < REGISTER_COUNT);
	cursor__seek(&code, size / 2);
	epilogue__rule(code, code.at, 0, &rule);
	return 0;
}
