#include "clr/metadata/signature.h"
#include "tests/unit/fake_runtime.h"
#include "tests/unit/unit.h"

#define PRICE "Shop.Orders.Price(Int32)"
#define JITTED_PUT "Shop.Orders.Shelf<Orders>.Put(Orders)"
/* A bound on work that no honest table comes near, and that a cycle would pass. */
#define READ_LIMIT 20000

static uint8_t bytes[FAKE_SIZE];
static struct fake_memory memory;

static void build(int version, bool composite)
{
	fake_runtime__build(bytes, version, composite);
	memory = fake_memory__over(bytes, sizeof(bytes));
}

static void tables_name_every_byte_of_a_method(UNUSED void **state)
{
	for (int version = 7; version <= 9; version += 2) {
		build(version, false);
		assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_JITTED - 1), "");
		assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_JITTED), JITTED_PUT);
		assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_JITTED + 0x2ff),
				    JITTED_PUT);
		assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_JITTED + 0x300), "");
	}
}

static void images_name_methods_funclets_and_instances(UNUSED void **state)
{
	for (int composite = 0; composite < 2; composite++) {
		build(9, composite);
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE), PRICE);
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 31), PRICE);
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 32),
				    "Shop.Orders.Shelf<Int32>.Put(Int32)");
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 48), "");
	}
}

static void a_later_runtime_is_read_by_its_descriptor(UNUSED void **state)
{
	static const char json[] =
		"{\"types\":{\"RealCodeHeader\":{\"MethodDesc\":[8,\"pointer\"]},\"Module\":{"
		"\"Base\":16}},"
		"\"globals\":{\"ExecutionManagerCodeRangeMapAddress\":[[0],\"pointer\"]}}";
	size_t descriptor = fake_runtime_symbols.contract_descriptor, text = FAKE_JITTED;

	build(11, false);
	fake_runtime__put(bytes, FAKE_CODE_HEADER + 8, FAKE_CHUNK + 24 + 16, 8);
	fake_runtime__put(bytes, FAKE_CODE_HEADER + 24, 0, 8);
	fake_runtime__put(bytes, FAKE_MODULE + 16, FAKE_IMAGE, 8);
	assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_JITTED), "");

	memcpy(bytes + descriptor, "DNCCDAC", 8);
	memcpy(bytes + text, json, sizeof(json));
	fake_runtime__put(bytes, descriptor + 12, sizeof(json) - 1, 4);
	fake_runtime__put(bytes, descriptor + 16, text, 8);
	fake_runtime__put(bytes, descriptor + 24, 1, 4);
	fake_runtime__put(bytes, descriptor + 32, FAKE_SYMBOLS, 8);
	assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_JITTED), JITTED_PUT);
}

static void cycles_end_quickly(UNUSED void **state)
{
	build(7, false);
	fake_runtime__put(bytes, FAKE_SECTION + 24, FAKE_SECTION, 8);
	assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_MAP), "");
	assert_in_range(memory.reads, 1, READ_LIMIT);

	build(9, false);
	fake_runtime__put(bytes, FAKE_FRAGMENT, FAKE_FRAGMENT, 8);
	assert_string_equal(fake_runtime__ask_tables(&memory, FAKE_MAP), "");
	assert_in_range(memory.reads, 1, READ_LIMIT);

	/* A type that is both of its own arguments. */
	build(9, false);
	fake_runtime__put(bytes, FAKE_DICTIONARY - 2, 2, 2);
	fake_runtime__put(bytes, FAKE_DICTIONARY + 8, FAKE_TYPE, 8);
	fake_runtime__put(bytes, FAKE_DICTIONARY + 16, FAKE_TYPE, 8);
	assert_non_null(strstr(fake_runtime__ask_tables(&memory, FAKE_JITTED), "Shelf<Shelf<"));
	assert_in_range(memory.reads, 1, READ_LIMIT);
}

static void damage_anywhere_is_survived(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		build(round & 1 ? 7 : 9, round & 2);
		for (int i = 0; i < 40; i++)
			bytes[FAKE_IMAGE + unit__random(&seed) % (FAKE_SIZE - FAKE_IMAGE)] =
				unit__random(&seed);
		fake_runtime__ask_tables(&memory, FAKE_JITTED + 0x200);
		fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + round % 48);
		assert_in_range(memory.reads, 1, READ_LIMIT);
	}
}

static void only_equal_metadata_is_shared(UNUSED void **state)
{
	struct metadata *first, *same, *altered;

	build(9, false);
	first = metadata__read(&memory.memory, FAKE_METADATA);
	same = metadata__read(&memory.memory, FAKE_METADATA);
	*(char *)memmem(bytes, sizeof(bytes), "Price", 5) = 'T';
	altered = metadata__read(&memory.memory, FAKE_METADATA);

	assert_ptr_equal(first, same);
	metadata__unref(same);
	assert_string_equal(metadata__method_name(first, TABLE_METHOD_DEF, 1), "Price");
	assert_string_equal(metadata__method_name(altered, TABLE_METHOD_DEF, 1), "Trice");
	metadata__unref(first);
	metadata__unref(altered);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_name_every_byte_of_a_method),
		cmocka_unit_test(images_name_methods_funclets_and_instances),
		cmocka_unit_test(a_later_runtime_is_read_by_its_descriptor),
		cmocka_unit_test(cycles_end_quickly),
		cmocka_unit_test(damage_anywhere_is_survived),
		cmocka_unit_test(only_equal_metadata_is_shared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
