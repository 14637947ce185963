#include "user/proc/gc_heap.h"

#include <string.h>

#include "tests/unit/unit.h"

#define DATA 0x7f0000001000
#define HEAP 0x7e0000000000
#define MIB (1ULL << 20)

static const char mappings[] =
	"400000-401000 r-xp 00000000 08:01 7 /usr/bin/dotnet\n"
	"7dffff000000-7e0000400000 rw-p 00000000 00:00 0\n"
	"7e0000400000-7e0000800000 ---p 00000000 00:00 0\n"
	"7e0000800000-7e0000900000 rw-p 00000000 00:00 0\n"
	"7e0000900000-7e4000000000 ---p 00000000 00:00 0\n"
	"7f0000000000-7f0000001000 rw-p 00000000 08:01 9 /dotnet/libcoreclr.so\n"
	"7f0000001000-7f0000002000 rw-p 00000000 00:00 0\n";

static uint64_t words[512];

static size_t read_data(const struct memory *memory UNUSED, uint64_t address, void *buffer,
			size_t size)
{
	size = address == DATA ? MIN(size, sizeof(words)) : 0;
	memcpy(buffer, words, size);
	return size;
}

static int64_t committed(void)
{
	struct gc_heap heap = { 0 };
	struct maps maps;
	int64_t bytes;

	maps__parse(&maps, xstrdup(mappings));
	bytes = gc_heap__find(&heap, &maps, &(struct memory){ read_data })
			? gc_heap__committed_in(&heap, &maps)
			: -1;
	maps__free(&maps);
	return bytes;
}

static void native_memory_that_adjoins_the_heap_is_left_out(void **state UNUSED)
{
	const uint64_t end = HEAP + (256ULL << 30);

	memcpy(words + 100, (uint64_t[]){ HEAP, end, HEAP + 12 * MIB, end }, 4 * sizeof(*words));
	assert_int_equal(committed(), 5 * MIB);
}

static void other_data_is_not_taken_for_the_heap(void **state UNUSED)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = unit__random(&seed) / MIB * MIB;
	assert_int_equal(committed(), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(native_memory_that_adjoins_the_heap_is_left_out),
		cmocka_unit_test(other_data_is_not_taken_for_the_heap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
