#include "clr/heap/census.h"

#include "tests/unit/fake_types.h"
#include "tests/unit/unit.h"

static uint64_t words[4096];
static size_t used;

static void put(uint64_t type, uint32_t length, size_t bytes)
{
	memset(&words[used], 0, bytes);
	words[used] = type;
	words[used + 1] = length;
	used += bytes / sizeof(*words);
}

/* UINT64_MAX if the words are refused. */
static uint64_t bytes_of(uint64_t type)
{
	struct census census = { 0 };
	struct cursor copy = cursor__over(words, used * sizeof(*words));
	uint64_t bytes = census__add_objects(&census, fake_types(), copy) ? 0 : UINT64_MAX;

	vec_for_each(row, &census.rows)
		bytes = !bytes && row->type->address == type ? row->bytes : bytes;
	vec__free(&census.rows);
	return bytes;
}

static void objects_count_and_free_space_does_not(UNUSED void **state)
{
	used = 0;
	put(FAKE_OBJECT, 7, 32);
	put(FAKE_FREE_SPACE, 40, 64);
	put(FAKE_WORD_ARRAY, 100, 824);
	put(FAKE_OBJECT, 7, 32);
	assert_int_equal(bytes_of(FAKE_OBJECT), 64);
	assert_int_equal(bytes_of(FAKE_WORD_ARRAY), 824);
	assert_int_equal(bytes_of(FAKE_FREE_SPACE), 0);
}

static void an_open_context_is_taken_to_go_on_as_it_began(UNUSED void **state)
{
	used = 0;
	put(FAKE_WORD_ARRAY, 1000, 8024);
	put(FAKE_OBJECT, 0, 8192);
	words[used - 1] = 1ULL << 58; /* the next object has a hash code */
	put(FAKE_WORD_ARRAY, 1, 32);
	assert_int_equal(bytes_of(FAKE_OBJECT), 8192 - 24);
	assert_int_equal(bytes_of(FAKE_WORD_ARRAY), 8024 + 32);
}

static void anything_but_whole_objects_is_refused(UNUSED void **state)
{
	used = 0;
	put(FAKE_WORD_ARRAY, 100, 32);
	assert_int_equal(bytes_of(FAKE_OBJECT), UINT64_MAX);
	used = 0;
	put(0x5550, 0, 32);
	assert_int_equal(bytes_of(FAKE_OBJECT), UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(objects_count_and_free_space_does_not),
		cmocka_unit_test(an_open_context_is_taken_to_go_on_as_it_began),
		cmocka_unit_test(anything_but_whole_objects_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
