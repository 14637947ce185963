#include "tests/unit/unit.h"
#include "user/proc/gc_commit.h"

#define HEAP 0x7e0000000000

static void native_memory_that_adjoins_the_heap_is_left_out(void **state UNUSED)
{
	struct maps maps;

	maps__parse(&maps, xstrdup("400000-401000 r-xp 00000000 08:01 7 /usr/bin/dotnet\n"
				   "7dffff000000-7e0000400000 rw-p 00000000 00:00 0\n"
				   "7e0000400000-7e0000800000 ---p 00000000 00:00 0\n"
				   "7e0000800000-7e0000900000 rw-p 00000000 00:00 0\n"
				   "7e0000900000-7e4000000000 ---p 00000000 00:00 0\n"
				   "7f0000001000-7f0000002000 rw-p 00000000 00:00 0\n"));
	assert_int_equal(gc_commit__within(&maps, HEAP, HEAP + (256ULL << 30)), 5 << 20);
	maps__free(&maps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(native_memory_that_adjoins_the_heap_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
