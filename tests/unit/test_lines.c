/* What no compiler here writes, or only by chance. tests/e2e/test_lines.py has the rest. */
#include "clr/code/debug_info.h"
#include "clr/metadata/il_code.h"
#include "clr/metadata/portable_pdb.h"
#include "tests/unit/fake_pdb.h"
#include "tests/unit/unit.h"
#include "user/analyze/observe/ranking.h"

#define BYTES(...)                                                                                 \
	cursor__over((const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static void assert_line(const struct metadata *pdb, uint32_t offset, const char *file, int line)
{
	struct source_line found;

	assert_true(portable_pdb__line(pdb, 1, offset, &found));
	assert_string_equal(found.file, file);
	assert_int_equal(found.line, line);
}

static void lines_go_backwards_and_into_other_files(UNUSED void **state)
{
	struct buffer_memory file = buffer_memory__over(fake_pdb().data, fake_pdb().size);
	struct metadata *pdb = metadata__read(&file.memory, 0);
	struct source_line found;

	assert_non_null(pdb);
	assert_string_equal(portable_pdb__id(pdb).text, FAKE_PDB_ID);
	assert_false(portable_pdb__line(pdb, 1, 1, &found));
	assert_line(pdb, 2, "/src/A.cs", 300);
	assert_line(pdb, 8, "/src/A.cs", 300);
	assert_line(pdb, 9, "/src/A.cs", 100);
	assert_line(pdb, 1000, "/src/B.cs", 101);
	assert_false(portable_pdb__line(pdb, 2, 2, &found));
	metadata__unref(pdb);
}

static void unmapped_code_has_an_offset_only_between_statements_in_order(UNUSED void **state)
{
	/* In nibbles: at 0 the prologue, at 2 IL 1, at 4 nothing, at 6 IL 4, at 7 the epilogue. */
	struct cursor map = BYTES(0x05, 0x21, 0x42, 0x22, 0x22, 0x72, 0x12, 0x20);
	static const int offsets[] = { 0, 0, 1, 1, 1, 1, 4, 4 };
	/* A byte of code each for IL 1, nothing, IL 2, nothing and IL 0. */
	struct cursor moved = BYTES(0x05, 0x04, 0x21, 0x10, 0x05, 0x21, 0x10, 0x03);
	struct il_range range;

	for (size_t at = 0; at < ARRAY_SIZE(offsets); at++)
		assert_int_equal(debug_info__look_up(map, DEBUG_NIBBLES, at, &range)
					 ? (int)range.offset
					 : -1,
				 offsets[at]);
	assert_true(debug_info__look_up(map, DEBUG_NIBBLES, 3, &range));
	assert_int_equal(range.end, 4);
	assert_true(debug_info__look_up(moved, DEBUG_NIBBLES, 1, &range));
	assert_false(debug_info__look_up(moved, DEBUG_NIBBLES, 3, &range));
	map.size--;
	assert_false(debug_info__look_up(map, DEBUG_NIBBLES, 3, &range));
}

static void the_map_to_the_original_il_is_preferred(UNUSED void **state)
{
	/* Each has 5 bytes of the rewritten IL's map, 6 of variables, and 7 of the original's. */
	struct debug_extent packed =
		debug_info__find_map(BYTES(0xfb, 0xff, 0xff, 0xff, 0xff, 0x57, 0x67), DEBUG_PACKED);
	struct debug_extent chunked = debug_info__find_map(BYTES(0x50, 0x76, 0, 0), DEBUG_CHUNKED);

	assert_int_equal(packed.at, 7 + 5);
	assert_int_equal(packed.size, 7);
	assert_int_equal(chunked.at, 4 + 5 + 6);
	assert_int_equal(chunked.size, 7);
}

static void an_await_is_found_only_if_it_is_certain(UNUSED void **state)
{
	/* A switch whose target looks like state 1; then state 1 once, and state 100 twice. */
	struct cursor il = BYTES(0x45, 1, 0, 0, 0, 0x17, 0x25, 0x0a, 0x7d, /**/
				 0x17, 0x25, 0x0a, 0x7d, 1, 0, 0, 4,	   /**/
				 0x1f, 100, 0x25, 0x0a, 0x7d, 1, 0, 0, 4,  /**/
				 0x1f, 100, 0x25, 0x0b, 0x7d, 2, 0, 0, 4);
	uint32_t offset;

	assert_true(il_code__find_await(il, 1, &offset));
	assert_int_equal(offset, 9);
	assert_false(il_code__find_await(il, 0, &offset));
	assert_false(il_code__find_await(il, 100, &offset));
}

static void note_at(struct tally *tally, const char *callee, uint32_t line, int64_t weight)
{
	const struct location *location =
		location__intern(&(struct location){ .file = "Shop.cs", .line = line });
	struct stack_builder builder = {
		2,
		{ frame__intern(FRAME_NATIVE, callee, "libc"),
		  frame__intern(FRAME_MANAGED, "Shop.Price()", "Shop") },
		{ NULL, location },
	};
	const struct stack *stack = stack_builder__intern(&builder);

	tally__note(tally, NULL, 0, stack, weight);
	stack__unref(stack);
	frame__unref(builder.frames[0]);
	frame__unref(builder.frames[1]);
	location__unref(location);
}

static void a_finding_gives_the_heaviest_line_not_the_heaviest_stack(UNUSED void **state)
{
	struct tally tally = { 0 };
	struct tally_row top;

	note_at(&tally, "read", 10, 3);
	note_at(&tally, "read", 20, 2);
	note_at(&tally, "write", 20, 2);
	top = tally__top(&tally, BY_METHOD);
	assert_int_equal(top.weight, 7);
	assert_string_equal(location__spell(stack__app_location(top.stack)).text, "Shop.cs:20");
	tally__free(&tally);
}

static void note_in(struct tally *tally, const char *method)
{
	struct stack_builder builder = { 1, { frame__intern(FRAME_MANAGED, method, "Shop") } };
	const struct stack *stack = stack_builder__intern(&builder);

	tally__note(tally, NULL, 0, stack, 1);
	stack__unref(stack);
	frame__unref(builder.frames[0]);
}

/* A live run names frames in another order than its replay does. */
static void a_tie_goes_by_name_not_by_which_frame_is_older(UNUSED void **state)
{
	struct tally tally = { 0 };

	note_in(&tally, "Shop.Ship()");
	note_in(&tally, "Shop.Bill()");
	assert_string_equal(tally__top(&tally, BY_METHOD).stack->frames[0]->name, "Shop.Bill()");
	tally__free(&tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_go_backwards_and_into_other_files),
		cmocka_unit_test(unmapped_code_has_an_offset_only_between_statements_in_order),
		cmocka_unit_test(the_map_to_the_original_il_is_preferred),
		cmocka_unit_test(an_await_is_found_only_if_it_is_certain),
		cmocka_unit_test(a_finding_gives_the_heaviest_line_not_the_heaviest_stack),
		cmocka_unit_test(a_tie_goes_by_name_not_by_which_frame_is_older),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
