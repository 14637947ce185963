#include "base/clock.h"
#include "base/cursor.h"
#include "base/json.h"
#include "base/maps.h"
#include "base/text.h"
#include "base/units.h"
#include "tests/unit/unit.h"
#include "user/model/histogram.h"
#include "user/model/selector.h"

static void a_cursor_stays_failed(void **state UNUSED)
{
	struct cursor cursor = cursor__over("\x01\x02\x03", 3);

	assert_int_equal(cursor__u16(&cursor), 0x0201);
	assert_true(cursor__slice(&cursor, 1, UINT64_MAX).failed);
	assert_null(cursor__string(&cursor));
	assert_int_equal(cursor__u8(&cursor), 0);
	assert_true(cursor.failed);
}

static void broken_utf16_becomes_replacement_characters(void **state UNUSED)
{
	static const uint16_t units[] = { 'a', 0xd83d, 0xde00, 0xdc00, 0xd800, 'b', 0xd800 };
	char out[32];

	text__from_utf16(out, sizeof(out), units, ARRAY_SIZE(units));
	assert_string_equal(out, "a\U0001F600\uFFFD\uFFFDb\uFFFD");
	text__from_utf16(out, 5, units, ARRAY_SIZE(units));
	assert_string_equal(out, "a");
}

static void any_bytes_become_printable(void **state UNUSED)
{
	char raw[16] = "", shown[128];
	uint64_t seed = 1;

	assert_string_equal(text__printable(shown, sizeof(shown), "a\x1b[2J\n\xc2\x9b\xff"),
			    "a\\x1b[2J\\n\\x9b\uFFFD");
	for (int round = 0; round < 5000; round++) {
		for (size_t i = 0; i + 1 < sizeof(raw); i++)
			raw[i] = (char)unit__random(&seed);
		for (const char *at = text__printable(shown, sizeof(shown), raw); *at;)
			assert_false(text__is_unsafe(text__next(&at)));
	}
}

static void json_cannot_end_a_script(void **state UNUSED)
{
	char text[128] = "";
	struct json json = { .out = fmemopen(text, sizeof(text), "w") };

	json__begin_object(&json, NULL);
	json__string(&json, "s", "</script>\"\n");
	json__fixed(&json, "ms", 1000042, 6);
	json__end_line(&json);
	fclose(json.out);
	assert_string_equal(text, "{\"s\":\"\\u003c/script>\\\"\\u000a\",\"ms\":1.000042}\n");
}

static void durations_read_as_people_type_them(void **state UNUSED)
{
	static const struct {
		const char *text;
		int64_t ms;
	} cases[] = {
		{ "10", 10000 },
		{ "500ms", 500 },
		{ " 1.5 S ", 1500 },
		{ "1h30m", 5400000 },
		{ "", -1 },
		{ "-1", -1 },
		{ "1h30", -1 },
		{ "1e3", -1 },
		{ "1,5s", -1 },
		{ "5 parsecs", -1 },
		{ "999999d", -1 },
		{ "00:00:02", 2000 },
		{ "1:02:03.5", 3723500 },
		{ "01:00:00:05", 86405000 },
		{ "1.00:00:05", 86405000 },
		{ "1:30", -1 },
		{ "0:0:", -1 },
		{ "0:-1:2", -1 },
		{ "0:0:1e3", -1 },
		{ "0:0:2s", -1 },
		{ "1.2:3:4:5", -1 },
		{ "2 minutes", 120000 },
		{ "1 hour 30 secs", 3630000 },
		{ "2hrs", 7200000 },
		{ "2 mss", -1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int64_t ns = -NS_PER_MS;

		units__parse_duration(cases[i].text, NS_PER_SEC, &ns);
		assert_int_equal(ns / NS_PER_MS, cases[i].ms);
	}
	assert_string_equal(units__duration(999999).text, "1.00ms");
	assert_string_equal(units__bytes(3 << 19).text, "1.50MiB");
}

static void maps_keep_odd_paths_and_skip_nonsense(void **state UNUSED)
{
	struct maps maps;

	maps__parse(&maps,
		    xstrdup("1000-2000 r-xp 00001000 fe:01 42   /my app/libcoreclr.so (deleted)\n"
			    "nonsense\n"
			    "3000-4000 rw-p 00000000 00:00 0 \n"));
	assert_int_equal(maps.all.count, 2);
	assert_string_equal(maps__find(&maps, 0x1fff)->path, "/my app/libcoreclr.so");
	assert_true(maps__find(&maps, 0x1000)->deleted);
	assert_null(maps__find(&maps, 0x2000));
	maps__free(&maps);
}

static void selectors_take_the_forms_that_other_tools_print(void **state UNUSED)
{
	static const struct {
		enum selector_key key;
		bool matches;
		const char *text;
	} cases[] = {
		{ SELECT_PID, true, "7, 42\n" },
		{ SELECT_NAME, true, "shop.dll" },
		{ SELECT_NAME, false, "Sho" },
		{ SELECT_POD, true, "prod/cart-*" },
		{ SELECT_POD, false, "test/cart-*" },
		{ SELECT_CONTAINER, true, "containerd://abcdef" },
		{ SELECT_CONTAINER, false, "ab" },
		{ SELECT_UNIT, true, "shop" },
		{ SELECT_CGROUP, true, "/sys/fs/cgroup/system.slice/" },
		{ SELECT_CGROUP, false, "system" },
	};
	const struct process shop = {
		.pid = 42,
		.name = "Shop",
		.pod = "cart-1",
		.namespace = "prod",
		.container_id = "abcdef0123",
		.unit = "shop.service",
		.cgroup = "/system.slice/shop.service",
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct selector selector = { 0 };

		assert_null(selector__add(&selector, cases[i].key, cases[i].text));
		assert_int_equal(selector__matches(&selector, &shop), cases[i].matches);
		selector__free(&selector);
	}
}

static void percentiles_are_within_two_percent(void **state UNUSED)
{
	static struct histogram histogram;

	for (int64_t i = 1; i <= 1000; i++)
		histogram__add(&histogram, i * 7919);
	for (int64_t percent = 1; percent < 100; percent++)
		assert_in_range(histogram__percentile(&histogram, (double)percent),
				percent * 79190 * 98 / 100, percent * 79190 * 102 / 100);
	assert_int_equal(histogram__percentile(&histogram, 100), 7919000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cursor_stays_failed),
		cmocka_unit_test(broken_utf16_becomes_replacement_characters),
		cmocka_unit_test(any_bytes_become_printable),
		cmocka_unit_test(json_cannot_end_a_script),
		cmocka_unit_test(durations_read_as_people_type_them),
		cmocka_unit_test(maps_keep_odd_paths_and_skip_nonsense),
		cmocka_unit_test(selectors_take_the_forms_that_other_tools_print),
		cmocka_unit_test(percentiles_are_within_two_percent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
