/* The readers of arm64 code, on what its compilers write. */
#include "clr/accessor.h"
#include "clr/code/precode.h"
#include "tests/unit/unit.h"
#include "usdt/locate.h"
#include "user/stack/machine_code.h"
#include "user/stack/return_search.h"

#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ })
#define CODE(...) cursor__over(WORDS(__VA_ARGS__))

#define PUSH_RECORD 0xa9ba7bfd	/* stp x29, x30, [sp, #-96]! */
#define STORE_RECORD 0xa90a7bfd /* stp x29, x30, [sp, #160] */
#define POP_RECORD 0xa8c67bfd	/* ldp x29, x30, [sp], #96 */
#define SET_FP 0x910003fd	/* mov x29, sp */
#define SET_FP_ABOVE 0x910283fd /* add x29, sp, #160 */
#define GROW 0xd103c3ff		/* sub sp, sp, #240 */
#define SHRINK 0x910083ff	/* add sp, sp, #32 */
#define SIGN 0xd503233f		/* paciasp */
#define MULTIPLY 0x9b007c00	/* mul x0, x0, x0 */
#define CALL 0x94000004
#define RETURN 0xd65f03c0
#define JUMP_X3 0xd61f0060
#define SKIP_IF_ZERO 0x34000042			  /* cbz w2, over the next */
#define NEXT_PAGE(number) (0xb0000000 | (number)) /* adrp */

static struct usdt_site probed(struct cursor code)
{
	const struct elf_section text = { 0x1000, code };
	struct usdt_site site = { .function = text.address, .function_size = code.size };
	struct usdt_sites sites = { .all = { .items = &site, .count = 1 } };

	code__place_probes(&text, &sites);
	return site;
}

static void a_probe_goes_on_the_first_simulated_instruction(UNUSED void **state)
{
	struct usdt_site site = probed(CODE(SIGN, PUSH_RECORD, SET_FP, GROW, NEXT_PAGE(8)));

	assert_int_equal(site.probe, 0x1010);
	assert_int_equal(site.stack_used, 96 + 240);
	assert_int_equal(probed(CODE(GROW, STORE_RECORD, SET_FP_ABOVE, CALL)).stack_used, 240);
}

static void no_probe_goes_after_an_argument_has_changed(UNUSED void **state)
{
	assert_int_equal(probed(CODE(PUSH_RECORD, MULTIPLY, NEXT_PAGE(8))).probe, 0);
	/* This store is into the caller's frame, where the ninth argument and the rest are. */
	assert_int_equal(probed(CODE(STORE_RECORD, NEXT_PAGE(8))).probe, 0);
	assert_int_equal(probed(CODE(SHRINK, NEXT_PAGE(8))).probe, 0);
	/* The kernel cannot probe retaa. */
	assert_int_equal(probed(CODE(0xd65f0bff, RETURN)).probe, 0);
}

static bool is_by_link(struct unwind_rule rule)
{
	assert_int_equal(rule.kind, RULE_CALL);
	return rule.return_address.base == BASE_NONE;
}

static void the_link_register_serves_until_the_record_is_made(UNUSED void **state)
{
	struct cursor code = CODE(GROW, STORE_RECORD, SET_FP_ABOVE, CALL);

	assert_true(is_by_link(prologue__rule(code, 0, 0)));
	assert_true(is_by_link(prologue__rule(code, 8, 0)));
	assert_false(is_by_link(prologue__rule(code, 12, 0)));
	assert_false(is_by_link(prologue__rule(CODE(GROW, STORE_RECORD), 400, 0)));
	/* A leaf without a frame, and the method after it. */
	assert_true(
		is_by_link(prologue__rule(CODE(MULTIPLY, RETURN, PUSH_RECORD, SET_FP), 400, 0)));
}

static bool is_in_epilogue(struct cursor code)
{
	struct unwind_rule rule;

	cursor__seek(&code, code.size - sizeof(uint32_t));
	return epilogue__rule(code, code.at, 0, &rule) && is_by_link(rule);
}

static void and_again_once_it_is_taken_down(UNUSED void **state)
{
	assert_false(is_in_epilogue(CODE(MULTIPLY, POP_RECORD)));
	assert_true(is_in_epilogue(CODE(POP_RECORD, SHRINK)));
	assert_true(is_in_epilogue(CODE(POP_RECORD, SHRINK, JUMP_X3)));
	assert_false(is_in_epilogue(CODE(MULTIPLY, JUMP_X3)));
	assert_false(is_in_epilogue(CODE(POP_RECORD, RETURN, MULTIPLY)));
}

static struct unwind_rule searched(const uint32_t *words, size_t size)
{
	struct buffer_memory code = buffer_memory__over(words, size);

	return return_search__rule(&code.memory, 0);
}

static void code_without_a_table_is_followed(UNUSED void **state)
{
	assert_true(is_by_link(searched(WORDS(MULTIPLY, RETURN))));
	assert_true(is_by_link(searched(WORDS(SIGN, PUSH_RECORD, SET_FP, CALL))));
	assert_false(is_by_link(searched(WORDS(SKIP_IF_ZERO, JUMP_X3, POP_RECORD, RETURN))));
	assert_int_equal(searched(WORDS(JUMP_X3, RETURN)).kind, RULE_UNKNOWN);
}

static struct accessor decoded(const uint32_t *words, size_t size)
{
	struct buffer_memory code = buffer_memory__over(words, size);
	struct accessor accessor;

	accessor__decode(&accessor, &code.memory, 0);
	return accessor;
}

static void an_array_is_told_from_a_counter(UNUSED void **state)
{
	/* add x9, #0xf90; add x8, #0x198; add x9, w1, sxtw #3; csel x8, x8, x9; ldr w0, [x8] */
	struct accessor counts = decoded(WORDS(NEXT_PAGE(9), 0x913e4129, NEXT_PAGE(8), 0x91066108,
					       0x8b21cd29, 0x9a890108, 0xb9400100));

	assert_int_equal(counts.global_count, 1);
	assert_int_equal(counts.globals[0].address, 0x1198);
	assert_int_equal(counts.word_array, 0x1f90);
}

static void the_call_for_a_thread_local_has_no_arguments(UNUSED void **state)
{
	/* ldr x1, [x0, #16]; blr x1; then mov w0, #0x244; ldr x1, [x1, #8] */
	struct accessor call = decoded(WORDS(NEXT_PAGE(0), 0xf9400801, 0xd63f0020, NEXT_PAGE(1),
					     0x52804880, 0xf9400421, CALL));

	assert_int_equal(call.constant_argument, 0x244);
	assert_int_equal(call.global_argument.address, 0x1008);
	assert_true(call.global_argument.is_word_load);
}

static void a_precode_names_its_method(UNUSED void **state)
{
	/* ldr x11, 24 on; br x11; ldr x12, 24 on */
	uint32_t words[10] = { 0x580000cb, 0xd61f0160, 0x580000cc, [8] = 0x7770 };
	struct buffer_memory code = buffer_memory__over(words, sizeof(words));

	assert_int_equal(precode__method(&code.memory, 0), 0x7770);
	words[0] = PUSH_RECORD;
	assert_int_equal(precode__method(&code.memory, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_probe_goes_on_the_first_simulated_instruction),
		cmocka_unit_test(no_probe_goes_after_an_argument_has_changed),
		cmocka_unit_test(the_link_register_serves_until_the_record_is_made),
		cmocka_unit_test(and_again_once_it_is_taken_down),
		cmocka_unit_test(code_without_a_table_is_followed),
		cmocka_unit_test(an_array_is_told_from_a_counter),
		cmocka_unit_test(the_call_for_a_thread_local_has_no_arguments),
		cmocka_unit_test(a_precode_names_its_method),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
