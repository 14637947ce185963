/* Prologues and epilogues, as the JIT writes them for x86-64. */
#include "tests/unit/unit.h"
#include "user/stack/machine_code.h"
#include "user/stack/return_search.h"

#define CODE(bytes) cursor__over(bytes, sizeof(bytes) - 1)

/* push rbp; push r15; push rbx; sub rsp, 0x20; vzeroupper; lea rbp, [rsp+0x30]; nop */
#define FRAMED "\x55\x41\x57\x53\x48\x83\xec\x20\xc5\xf8\x77\x48\x8d\x6c\x24\x30\x90"

static void assert_cfa(struct unwind_rule rule, int base, int offset)
{
	assert_int_not_equal(rule.kind, RULE_UNKNOWN);
	assert_int_equal(rule.cfa.base, base);
	assert_int_equal(rule.cfa.offset, offset);
}

static void a_prologue_counts_only_what_has_run(UNUSED void **state)
{
	assert_cfa(prologue__rule(CODE(FRAMED), 0, 0), REGISTER_SP, 8);
	assert_int_equal(prologue__rule(CODE(FRAMED), 0, 0).frame_pointer.base, BASE_NONE);
	assert_cfa(prologue__rule(CODE(FRAMED), 1, 0), REGISTER_SP, 16);
	assert_cfa(prologue__rule(CODE(FRAMED), 4, 0), REGISTER_SP, 32);
	assert_cfa(prologue__rule(CODE(FRAMED), 11, 0), REGISTER_SP, 64);
	assert_int_equal(prologue__rule(CODE(FRAMED), 11, 0).frame_pointer.offset, -16);
	assert_cfa(prologue__rule(CODE(FRAMED), 16, 0), REGISTER_FP, 16);
}

static void a_method_without_frame_pointer_is_left_by_its_size(UNUSED void **state)
{
	/* mov eax, [rdi+8] */
	assert_cfa(prologue__rule(CODE("\x8b\x47\x08"), 3, 0), REGISTER_SP, 8);
	/* push rax; call */
	assert_cfa(prologue__rule(CODE("\x50\xe8\0\0\0\0"), 6, 0), REGISTER_SP, 16);
	/* push rbp; push rbx; push rax; mov rbp, rsp: here rbp only points at a local */
	assert_cfa(prologue__rule(CODE("\x55\x53\x50\x48\x8b\xec"), 40, 0), REGISTER_SP, 32);
}

static void a_large_frame_is_probed_first(UNUSED void **state)
{
	/* push rbp; lea r11, [rsp-0x2000]; call; mov rsp, r11; lea rbp, [rsp+0x2000] */
	struct cursor code = CODE("\x55\x4c\x8d\x9c\x24\x00\xe0\xff\xff\xe8\0\0\0\0\x49\x8b\xe3"
				  "\x48\x8d\xac\x24\x00\x20\0\0");

	assert_cfa(prologue__rule(code, 14, 0), REGISTER_SP, 16);
	assert_cfa(prologue__rule(code, 17, 0), REGISTER_SP, 0x2010);
	assert_cfa(prologue__rule(code, 99, 0), REGISTER_FP, 16);
}

static void osr_adds_to_the_frame_that_it_takes_over(UNUSED void **state)
{
	/* mov rax, [rbp]; push rax; sub rsp, 0x10; mov [rsp+0x90], rbx; lea rbp, [rsp+0x10] */
#define OSR "\x48\x8b\x45\x00\x50\x48\x83\xec\x10\x48\x89\x9c\x24\x90\0\0\0\x48\x8d\x6c\x24\x10"
	assert_cfa(prologue__rule(CODE(OSR), 0, 112), REGISTER_SP, 120);
	assert_int_equal(prologue__rule(CODE(OSR), 0, 112).frame_pointer.offset, -16);
	assert_cfa(prologue__rule(CODE(OSR), 99, 112), REGISTER_FP, 128);
	assert_int_equal(prologue__rule(CODE(OSR), 99, 0).kind, RULE_CUT);
	/* From .NET 11 on it is entered by a jump, and pushes a word in place of a return address.
	 */
	assert_cfa(prologue__rule(CODE("\x50" OSR), 99, 104), REGISTER_FP, 128);
}

static void osr_on_net6_builds_a_second_frame(UNUSED void **state)
{
	struct unwind_rule rule = prologue__rule(CODE("\x55\x53\x50"), 99, 48);

	/* push rbp; push rbx; push rax */
	assert_cfa(rule, REGISTER_SP, 80);
	assert_int_equal(rule.frame_pointer.offset, -16);
	/* push rbp; push rbx; push rax; lea rbp, [rsp+0x10] */
	assert_cfa(prologue__rule(CODE("\x55\x53\x50\x48\x8d\x6c\x24\x10"), 99, 48), REGISTER_FP,
		   64);
	/* pop rbx; pop rbp; add rsp, 0x28; pop rbp; ret */
	assert_true(epilogue__rule(CODE("\x5b\x5d\x48\x83\xc4\x28\x5d\xc3"), 50, 8, &rule));
	assert_cfa(rule, REGISTER_SP, 72);
	assert_int_equal(rule.frame_pointer.offset, 56);
	assert_true(epilogue__rule(CODE("\x48\x83\xc4\x28\x5d\xc3"), 50, 6, &rule));
	assert_cfa(rule, REGISTER_SP, 56);
	/* add rsp, 0x28; nop */
	assert_false(epilogue__rule(CODE("\x48\x83\xc4\x28\x90"), 50, 20, &rule));
}

static void an_epilogue_is_run_to_its_end(UNUSED void **state)
{
	struct unwind_rule rule;

	/* pop rbx; pop r15; pop rbp; ret */
	assert_true(epilogue__rule(CODE("\x5b\x41\x5f\x5d\xc3"), 50, 5, &rule));
	assert_cfa(rule, REGISTER_SP, 32);
	assert_int_equal(rule.frame_pointer.offset, 16);
	assert_true(epilogue__rule(CODE("\xc3"), 50, 1, &rule));
	assert_cfa(rule, REGISTER_SP, 8);
	assert_int_equal(rule.frame_pointer.base, BASE_NONE);
}

static void only_a_jump_out_of_the_method_is_a_tail_call(UNUSED void **state)
{
	struct unwind_rule rule;

	assert_true(epilogue__rule(CODE("\x48\xff\xe0"), 50, 3, &rule));
	assert_false(epilogue__rule(CODE("\xff\xe0"), 50, 20, &rule));
	assert_false(epilogue__rule(CODE("\x48\xff\xc0"), 50, 20, &rule)); /* inc rax */
	assert_true(epilogue__rule(CODE("\xe9\x00\x01\0\0"), 50, 20, &rule));
	assert_false(epilogue__rule(CODE("\xe9\x00\x01\0\0"), 50, 0x200, &rule));
	assert_true(epilogue__rule(CODE("\xe9\x00\xff\xff\xff"), 50, 20, &rule));
	assert_false(epilogue__rule(CODE("\xe9\x00\xff\xff\xff"), 0x200, 20, &rule));
}

static void a_return_address_follows_a_call(UNUSED void **state)
{
	assert_true(machine_code__ends_in_call((const uint8_t *)"\x90\x90\xe8\1\2\3\4"));
	assert_true(machine_code__ends_in_call((const uint8_t *)"\x90\xff\x15\1\2\3\4"));
	assert_true(machine_code__ends_in_call((const uint8_t *)"\x90\x90\x90\x90\xff\x50\x18"));
	assert_true(machine_code__ends_in_call((const uint8_t *)"\x90\x90\x90\x90\x41\xff\xd3"));
	assert_false(machine_code__ends_in_call((const uint8_t *)"\x90\xff\x25\1\2\3\4"));
	assert_false(machine_code__ends_in_call((const uint8_t *)"\x90\x90\x90\xff\xd0\x90\x90"));
}

struct function {
	struct memory memory;
	struct cursor code;
};

static size_t read_function(const struct memory *memory, uint64_t address, void *buffer,
			    size_t size)
{
	struct cursor code = container_of(memory, struct function, memory)->code;

	cursor__seek(&code, address);
	size = MIN(size, cursor__left(&code));
	memcpy(buffer, code.data + code.at, size);
	return size;
}

static struct unwind_rule search_rule(struct cursor code, uint64_t pc)
{
	return return_search__rule(&(struct function){ { read_function }, code }.memory, pc);
}

static void native_code_without_a_table_is_followed_to_its_return(UNUSED void **state)
{
	/* push rbp; push rbx; sub rsp, 0x18; syscall; jne back; add rsp, 0x18; pop rbx; pop rbp;
	 * ret */
	struct cursor plain =
		CODE("\x55\x53\x48\x83\xec\x18\x0f\x05\x75\xfc\x48\x83\xc4\x18\x5b\x5d\xc3");
	/* push rbp; mov rbp, rsp; sub rsp, rax; leave; ret */
	struct cursor growing = CODE("\x55\x48\x89\xe5\x48\x29\xc4\xc9\xc3");

	assert_cfa(search_rule(plain, 8), REGISTER_SP, 48);
	assert_int_equal(search_rule(plain, 8).frame_pointer.offset, 32);
	assert_cfa(search_rule(plain, 0), REGISTER_SP, 8);
	assert_int_equal(search_rule(plain, 0).frame_pointer.base, BASE_NONE);
	assert_cfa(search_rule(growing, 1), REGISTER_SP, 16);
	assert_cfa(search_rule(growing, 7), REGISTER_FP, 16);
}

static void a_call_that_may_not_return_is_avoided(UNUSED void **state)
{
	/* je good; call abort; ret, of the next function; good: pop rbx; ret */
	assert_cfa(search_rule(CODE("\x74\x06\xe8\0\0\0\0\xc3\x5b\xc3"), 0), REGISTER_SP, 16);
	assert_int_equal(search_rule(CODE("\xeb\xfe"), 0).kind, RULE_UNKNOWN); /* an endless loop */
}

static void nonsense_gives_no_rule(UNUSED void **state)
{
	struct unwind_rule rule;

	assert_int_equal(prologue__rule(CODE("\x48\x83\xec\x80"), 9, 0).kind, RULE_UNKNOWN);
	assert_int_equal(prologue__rule(CODE("\x48\x81\xec\xff\xff\xff\x7f"), 9, 0).kind,
			 RULE_UNKNOWN);
	assert_false(epilogue__rule(CODE("\xe9\x00"), 0, 1, &rule));
	assert_false(epilogue__rule(CODE(""), 0, 0, &rule));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_prologue_counts_only_what_has_run),
		cmocka_unit_test(a_method_without_frame_pointer_is_left_by_its_size),
		cmocka_unit_test(a_large_frame_is_probed_first),
		cmocka_unit_test(osr_adds_to_the_frame_that_it_takes_over),
		cmocka_unit_test(osr_on_net6_builds_a_second_frame),
		cmocka_unit_test(an_epilogue_is_run_to_its_end),
		cmocka_unit_test(only_a_jump_out_of_the_method_is_a_tail_call),
		cmocka_unit_test(a_return_address_follows_a_call),
		cmocka_unit_test(native_code_without_a_table_is_followed_to_its_return),
		cmocka_unit_test(a_call_that_may_not_return_is_avoided),
		cmocka_unit_test(nonsense_gives_no_rule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
