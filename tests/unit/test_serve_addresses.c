#include <stdlib.h>
#include <string.h>

#include "tests/unit/unit.h"
#include "user/serve/address.h"
#include "user/serve/push.h"

static void listen_takes_the_usual_spellings(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "10.1.2.3:80", "10.1.2.3:80" }, { "localhost:0", "127.0.0.1:0" },
		{ "9000", "127.0.0.1:9000" },	  { ":9000", "[::]:9000" },
		{ "0.0.0.0", "0.0.0.0:9464" },	  { "[::1]:9000", "[::1]:9000" },
		{ "[::]", "[::]:9464" },	  { "::1", "[::1]:9464" },
	};
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_null(address__parse(&address, cases[i][0]));
		assert_string_equal(address__text(&address).text, cases[i][1]);
	}
}

static void listen_refuses_what_it_cannot_be_sure_of(void **state UNUSED)
{
	static const char *const cases[] = {
		"",	"web-1:80", "1.2.3.4:",	 "1.2.3.4:65536", ":-1",
		"[::1", "[]:80",    "[::1]x:80", "1.2.3:80",	  "http://1.2.3.4:80",
	};
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_non_null(address__parse(&address, cases[i]));
}

static void push_finds_the_ingest_path(void **state UNUSED)
{
	static const char *const cases[][4] = {
		{ "http://pyro:4040", "pyro", "pyro:4040", "/ingest" },
		{ "pyro:4040/", "pyro", "pyro:4040", "/ingest" },
		{ "HTTP://pyro/ingest", "pyro", "pyro", "/ingest" },
		{ "http://[::1]:1/a/b/", "::1", "[::1]:1", "/a/b/ingest" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct push_target target = { 0 };

		assert_null(push_target__set_url(&target, cases[i][0]));
		assert_string_equal(target.host, cases[i][1]);
		assert_string_equal(target.authority, cases[i][2]);
		assert_string_equal(target.path, cases[i][3]);
		push_target__free(&target);
	}
}

static void push_says_what_it_does_not_do(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "https://pyro", "no TLS" },	  { "http://me:secret@pyro", "password" },
		{ "http://pyro?a=b", "query" },	  { "ftp://pyro", "expected" },
		{ "http://", "expected" },	  { "http://pyro:99999", "expected" },
		{ "http://py ro\n", "expected" }, { "", "expected" },
	};
	struct push_target target = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_non_null(
			strstr(push_target__set_url(&target, cases[i][0]) ?: "", cases[i][1]));
	assert_non_null(push_target__add_header(&target, "no colon"));
	assert_non_null(push_target__add_header(&target, "A: b\r\nC: d"));
}

static void a_name_cannot_add_labels_to_its_series(void **state UNUSED)
{
	struct process *process = process__new(1, 42, "Shop{a=b}");
	char *name;

	process__set_text(&process->unit, "x,pid=1");
	name = push__series_name(process, "web-1");
	assert_string_equal(name, "Shop_a_b_{host=web-1,unit=x_pid_1,pid=42}");
	free(name);
	process__unref(process);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(listen_takes_the_usual_spellings),
		cmocka_unit_test(listen_refuses_what_it_cannot_be_sure_of),
		cmocka_unit_test(push_finds_the_ingest_path),
		cmocka_unit_test(push_says_what_it_does_not_do),
		cmocka_unit_test(a_name_cannot_add_labels_to_its_series),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
