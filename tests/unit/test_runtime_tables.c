#include "clr/metadata/signature.h"
#include "tests/unit/fake_runtime.h"
#include "tests/unit/unit.h"

#define PRICE "Shop.Orders.Price(Int32)"
#define JITTED_PUT "Shop.Orders.Shelf<Orders>.Put(Orders)"
/* A bound on work that no honest table comes near, and that a cycle would pass. */
#define READ_LIMIT 20000

static uint8_t bytes[FAKE_SIZE];
static struct fake_memory memory;
static int built_version;

static void build(int version, bool composite)
{
	fake_runtime__build(bytes, version, composite);
	memory = fake_memory__over(bytes, sizeof(bytes));
	built_version = version;
}

static const char *ask_tables(uint64_t address)
{
	return fake_runtime__ask_tables(&memory, built_version, address);
}

static void tables_name_every_byte_of_a_method(UNUSED void **state)
{
	for (int version = 7; version <= 11; version += version == 8 ? 3 : 1) {
		build(version, false);
		assert_string_equal(ask_tables(FAKE_JITTED - 1), "");
		assert_string_equal(ask_tables(FAKE_JITTED), JITTED_PUT);
		assert_string_equal(ask_tables(FAKE_JITTED + 0x2ff), JITTED_PUT);
		assert_string_equal(ask_tables(FAKE_JITTED + 0x300), "");
	}
}

static void images_name_methods_funclets_and_instances(UNUSED void **state)
{
	for (int composite = 0; composite < 2; composite++) {
		build(11, composite);
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE), PRICE);
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 31), PRICE);
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 32),
				    "Shop.Orders.Shelf<Int32>.Put(Int32)");
		assert_string_equal(fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + 48), "");
	}
}

static void a_later_runtime_is_read_by_its_descriptor(UNUSED void **state)
{
	build(12, false);
	assert_string_equal(ask_tables(FAKE_JITTED), JITTED_PUT);
}

static void what_a_descriptor_lacks_is_not_guessed(UNUSED void **state)
{
	build(11, false);
	*(char *)memmem(bytes, sizeof(bytes), "HeaderMap", 9) = 'h';
	assert_string_equal(ask_tables(FAKE_JITTED), "");
}

static void a_method_of_another_type_is_not_named(UNUSED void **state)
{
	build(11, false);
	fake_runtime__put(bytes, FAKE_CHUNK, FAKE_ARGUMENT_TYPE, 8);
	assert_string_equal(ask_tables(FAKE_JITTED), "");
}

static void cycles_end_quickly(UNUSED void **state)
{
	build(7, false);
	fake_runtime__put(bytes, FAKE_SECTION + 24, FAKE_SECTION, 8);
	assert_string_equal(ask_tables(FAKE_MAP), "");
	assert_in_range(memory.reads, 1, READ_LIMIT);

	build(11, false);
	fake_runtime__put(bytes, FAKE_FRAGMENT, FAKE_FRAGMENT, 8);
	assert_string_equal(ask_tables(FAKE_MAP), "");
	assert_in_range(memory.reads, 1, READ_LIMIT);

	/* A type that is both of its own arguments. */
	build(11, false);
	fake_runtime__put(bytes, FAKE_DICTIONARY - 2, 2, 2);
	fake_runtime__put(bytes, FAKE_DICTIONARY + 8, FAKE_TYPE, 8);
	fake_runtime__put(bytes, FAKE_DICTIONARY + 16, FAKE_TYPE, 8);
	assert_non_null(strstr(ask_tables(FAKE_JITTED), "Shelf<Shelf<"));
	assert_in_range(memory.reads, 1, READ_LIMIT);
}

static void damage_anywhere_is_survived(UNUSED void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		build((int[]){ 7, 8, 11 }[round % 3], round & 2);
		for (int i = 0; i < 40; i++)
			bytes[FAKE_IMAGE + unit__random(&seed) % (FAKE_SIZE - FAKE_IMAGE)] =
				unit__random(&seed);
		ask_tables(FAKE_JITTED + 0x200);
		fake_runtime__ask_image(&memory, FAKE_IMAGE_CODE + round % 48);
		assert_in_range(memory.reads, 1, READ_LIMIT);
	}
}

static void only_equal_metadata_is_shared(UNUSED void **state)
{
	struct metadata *first, *same, *altered;

	build(11, false);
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
		cmocka_unit_test(what_a_descriptor_lacks_is_not_guessed),
		cmocka_unit_test(a_method_of_another_type_is_not_named),
		cmocka_unit_test(cycles_end_quickly),
		cmocka_unit_test(damage_anywhere_is_survived),
		cmocka_unit_test(only_equal_metadata_is_shared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
