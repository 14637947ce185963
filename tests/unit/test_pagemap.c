#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/proc/pagemap.h"

#define PRESENT (1ULL << 63)
#define SWAPPED (1ULL << 62)

static void a_read_stops_before_a_swapped_page(void **state UNUSED)
{
	const size_t page = getpagesize(), swapped = 700;
	uint64_t entries[1000] = { PRESENT, [700] = SWAPPED };
	int fd = memfd_create("pagemap", 0);

	assert_int_equal(write(fd, entries, sizeof(entries)), sizeof(entries));
	assert_int_equal(pagemap__before_swap(fd, 8, 3 * page), 3 * page);
	assert_int_equal(pagemap__before_swap(fd, 8, 900 * page), swapped * page - 8);
	assert_int_equal(pagemap__before_swap(fd, swapped * page + 8, 16), 0);
	assert_int_equal(pagemap__before_swap(fd, (swapped + 1) * page, 16), 16);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_read_stops_before_a_swapped_page) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
