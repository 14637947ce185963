/* Code by address and time, from load events, perf maps and jitdumps. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "perfmap/symbol_file.h"
#include "tests/unit/fake_runtime.h"
#include "tests/unit/unit.h"
#include "user/stack/managed_names.h"

static const char *name_at(struct code_map *map, uint64_t address, int64_t ns)
{
	const struct code_range *range = code_map__at(map, address, ns);

	return range ? range->code.name : "";
}

static const char *loaded_at(struct managed_names *names, uint64_t address, int64_t ns)
{
	const struct managed_code *code = managed_names__find(names, address, ns);

	return code ? code->name : "";
}

static void load(struct managed_names *names, const char *name, uint64_t start, int64_t ns)
{
	managed_names__loaded(names, &(struct method_load){ .monotonic_ns = ns,
							    .start = start,
							    .size = 0x40,
							    .name = name,
							    .dynamic = true });
}

static void events_answer_by_time(UNUSED void **state)
{
	struct fake_memory nothing = fake_memory__over(NULL, 0);
	struct clr_runtime *runtime = clr_runtime__new(&nothing.memory, (struct clr_image){ 0 });
	struct managed_names *names = managed_names__new(0, runtime);

	load(names, "First", 0x1000, 100);
	managed_names__unloaded(names, 0x1000, 200);
	load(names, "Second", 0x1010, 300);
	load(names, "Third", 0x1000, 400); /* the unload between them was lost */

	assert_string_equal(loaded_at(names, 0x1020, 99), "");
	assert_string_equal(loaded_at(names, 0x1020, 100), "First(...)");
	assert_string_equal(loaded_at(names, 0x1020, 200), "");
	assert_string_equal(loaded_at(names, 0x1020, 399), "Second(...)");
	assert_string_equal(loaded_at(names, 0x1020, 400), "Third(...)");
	assert_string_equal(loaded_at(names, 0x1048, 400), "");
	managed_names__loads_missed(names);
	assert_string_equal(loaded_at(names, 0x1020, 500), "");
	managed_names__free(names);
	clr_runtime__free(runtime);
}

static void churn_stays_bounded_and_keeps_what_is_used(UNUSED void **state)
{
	struct code_map map = { .limit = 100 };

	symbol_file__add(&map, 0x10, 8, "hot", 0);
	for (int64_t i = 1; i < 50000; i++) {
		symbol_file__add(&map, 0x1000 + 16 * i, 16, "new", i);
		symbol_file__add(&map, 0x100, 16, "reused", i);
		assert_string_equal(name_at(&map, 0x10, i), "hot");
	}
	assert_int_equal(map.present_count, 100);
	assert_in_range(map.past_count, 1, 8192);
	symbol_file__add(&map, 0x100, 16, "a minute later", 60 * NS_PER_SEC);
	assert_int_equal(map.past_count, 1);
	code_map__clear(&map);
}

static void only_freeable_code_that_is_no_longer_seen_is_dropped(UNUSED void **state)
{
	const struct managed_code code = { .name = "Kept", .module = "" };
	struct code_map map = { .limit = 10 };

	code_map__add(&map, &code, 0x100, 0x200, 0);
	code_map__add(&map, &code, 0x200, 0x300, 0)->checked_ns = 99;
	code_map__add(&map, &code, 0x300, 0x400, 0)->checked_ns = 100;
	code_map__drop_unchecked(&map, 100);

	assert_string_equal(name_at(&map, 0x100, 100), "Kept");
	assert_string_equal(name_at(&map, 0x200, 100), "");
	assert_string_equal(name_at(&map, 0x300, 100), "Kept");
	code_map__clear(&map);
}

static void a_perf_map_skips_bad_lines_and_waits_for_the_last(UNUSED void **state)
{
	static const char text[] = "0x1000 10 void [a] A::Old()[QuickJitted]\n"
				   "nonsense\n2000\n2000 0 empty\nffffffffffffffff 10 wraps\n"
				   "0000000000001000 10 void [a] A::New()[OptimizedTier1]\r\n"
				   "3000 10 unfini";
	struct code_map map = { .limit = 100 };

	assert_int_equal(perf_map_format.parse((const uint8_t *)text, strlen(text), 0, &map),
			 strlen(text) - strlen("3000 10 unfini"));
	assert_int_equal(map.present_count, 1);
	assert_string_equal(name_at(&map, 0x100f, 1), "A.New()");
	assert_string_equal(code_map__latest(&map, 0x1000)->code.tier, "tier1");
	code_map__clear(&map);
}

static void a_jitdump_has_times_and_refuses_damage(UNUSED void **state)
{
	struct record {
		uint32_t kind, length;
		uint64_t ns, ids, address, start, size, serial;
		char name[8];
	} records[] = {
		{ 0, sizeof(struct record), 100, .start = 0x1000, .size = 16, .name = "first" },
		{ 0, sizeof(struct record), 200, .start = 0x1000, .size = 16, .name = "second" },
	};
	const uint8_t *bytes = (const uint8_t *)records;
	struct code_map map = { .limit = 100 };

	assert_int_equal(jitdump_format.parse(bytes, sizeof(records) - 6, 40, &map),
			 sizeof(*records));
	assert_int_equal(
		jitdump_format.parse(bytes + sizeof(*records), sizeof(*records), 104, &map),
		sizeof(*records));
	assert_string_equal(name_at(&map, 0x1000, 150), "first");
	assert_string_equal(name_at(&map, 0x1000, 250), "second");

	assert_true(jitdump_format.parse(bytes, sizeof(records), 0, &map) < 0);
	records[0].length = 0;
	assert_true(jitdump_format.parse(bytes, sizeof(records), 40, &map) < 0);
	code_map__clear(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_answer_by_time),
		cmocka_unit_test(churn_stays_bounded_and_keeps_what_is_used),
		cmocka_unit_test(only_freeable_code_that_is_no_longer_seen_is_dropped),
		cmocka_unit_test(a_perf_map_skips_bad_lines_and_waits_for_the_last),
		cmocka_unit_test(a_jitdump_has_times_and_refuses_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
