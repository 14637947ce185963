/* test_routes.py compares the same rules with ASP.NET Core itself. */
#include <stdio.h>
#include <string.h>

#include "tests/unit/unit.h"
#include "user/routing/router.h"

#define NONE "(none)"

static const char *route_among(const char *const *routes, const char *path)
{
	static char found[256];
	struct router *router = router__new();
	struct route_match match;

	for (; *routes; routes++)
		assert_true(router__add(router, NULL, *routes));
	match = router__match(router, "GET", path, strlen(path));
	snprintf(found, sizeof(found), "%s%s", match.route ?: NONE,
		 match.route && !match.is_certain ? " perhaps" : "");
	router__free(router);
	return found;
}

#define ROUTE(path, ...) route_among((const char *const[]){ __VA_ARGS__, NULL }, path)
#define assert_fits(route, path) assert_string_equal(ROUTE(path, route), route)
#define assert_no_fit(route, path) assert_string_equal(ROUTE(path, route), NONE)

static void paths_are_read_as_kestrel_reads_them(void **state UNUSED)
{
	assert_fits("/", "/");
	assert_fits("", "/");
	assert_fits("~/Orders/all", "/oRDERS/ALL/");
	assert_fits("a b/{x}", "/a%20b/c%2Fd");
	assert_fits("a/b", "/a/./c/../b");
	assert_fits("{{a}}", "/%7Ba%7D");
	assert_no_fit("a/{x}/b", "/a//b");
	assert_no_fit("{x}", "/a%00");
	assert_no_fit("{x}", "/a/b");
}

static void parameters_may_be_left_out(void **state UNUSED)
{
	assert_fits("{controller=Home}/{action=Index}/{id:int?}", "/");
	assert_fits("{controller=Home}/{action=Index}/{id:int?}", "/a/b/1");
	assert_no_fit("{controller=Home}/{action=Index}/{id:int?}", "/a/b/c");
	assert_fits("files/{**rest}", "/files");
	assert_fits("files/{name}.{extension?}", "/files/a");
	assert_no_fit("files/{name}.{extension?}", "/files/a.");
	assert_fits("v{major:int}.{minor:int}", "/v1.20");
	assert_no_fit("v{major:int}.{minor:int}", "/v1.x");
	assert_no_fit("a{b}c{d}", "/aabcd"); /* routing takes the last "a", and has one left over */
}

static void constraints_are_checked(void **state UNUSED)
{
	assert_fits("{x:int}", "/-2147483648");
	assert_no_fit("{x:int}", "/2147483648");
	assert_fits("{x:long:min(3)}", "/2147483648");
	assert_no_fit("{x:range(1,9)}", "/10");
	assert_fits("{x:guid}", "/CD2C1638-1638-72D5-1638-DEADBEEF1638");
	assert_no_fit("{x:guid}", "/CD2C1638-1638-72D5-1638-DEADBEEF163");
	assert_fits("{x:length(1)}", "/%C3%A9");
	assert_fits("{x:decimal}", "/-1.5");
	assert_fits("{*path:nonfile}", "/a.b/c");
	assert_fits("{*path:nonfile}", "/a.b/");
	assert_no_fit("{*path:nonfile}", "/a/b.c");
}

static void the_most_specific_route_wins(void **state UNUSED)
{
	assert_string_equal(ROUTE("/a/1", "{*x}", "a/{x}", "a/{x:int}", "{x}/1"), "a/{x:int}");
	assert_string_equal(ROUTE("/a/b", "{*x}", "a/{x}", "a/{x:int}", "{x}/b"), "a/{x}");
	assert_string_equal(ROUTE("/a", "a/{x?}", "a", "a/{*x}"), "a");
	assert_string_equal(ROUTE("/b", "{*x}", "{*x:nonfile}"), "{*x:nonfile}");
}

static void a_method_is_matched_before_precedence(void **state UNUSED)
{
	struct router *router = router__new();

	router__add(router, "POST", "a/b");
	router__add(router, NULL, "a/{any}");
	router__add(router, "PUT", "a/{put}");
	assert_string_equal(router__match(router, "POST", "/a/b", 4).route, "a/b");
	assert_string_equal(router__match(router, "GET", "/a/b", 4).route, "a/{any}");
	assert_string_equal(router__match(router, "PUT", "/a/b", 4).route, "a/{put}");
	router__free(router);
}

static void a_doubt_is_not_settled_by_a_guess(void **state UNUSED)
{
	assert_string_equal(ROUTE("/a", "{x:regex(^\\d{{2}}/(a:b)=$)}"),
			    "{x:regex(^\\d{{2}}/(a:b)=$)} perhaps");
	assert_string_equal(ROUTE("/a", "{x:custom:int}"), NONE);
	assert_string_equal(ROUTE("/a", "{x:custom}", "{x}"), NONE);
	assert_string_equal(ROUTE("/a", "{x:custom}", "a"), "a");
	assert_string_equal(ROUTE("/a", "{x}", "{y}"), NONE);
}

static void malformed_templates_are_refused(void **state UNUSED)
{
	static const char *const malformed[] = { "{a", "a}", "a//b", "{a}{b}", "{*a}/b", "a{*b}" };
	struct router *router = router__new();

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_false(router__add(router, NULL, malformed[i]));
	router__free(router);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_are_read_as_kestrel_reads_them),
		cmocka_unit_test(parameters_may_be_left_out),
		cmocka_unit_test(constraints_are_checked),
		cmocka_unit_test(the_most_specific_route_wins),
		cmocka_unit_test(a_method_is_matched_before_precedence),
		cmocka_unit_test(a_doubt_is_not_settled_by_a_guess),
		cmocka_unit_test(malformed_templates_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
