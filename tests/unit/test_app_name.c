/* What a process is called, and which version its runtime has. */
#include <stdlib.h>

#include "clr/runtime_file.h"
#include "tests/unit/unit.h"
#include "user/proc/app_name.h"

/* @command has "|" between its arguments. */
static void expect_name(const char *executable, const char *command, const char *expected)
{
	char *arguments = xstrdup(command), *name;

	for (char *bar = arguments; (bar = strchr(bar, '|')); bar++)
		*bar = '\0';
	name = app_name__find(executable, arguments, strlen(command));
	assert_string_equal(name ?: "(none)", expected);
	free(name);
	free(arguments);
}

static void test_launcher_is_named_after_its_app(void **state UNUSED)
{
	const char *dotnet = "/usr/share/dotnet/dotnet";

	expect_name(dotnet, "dotnet|/app/Shop.Api.dll|--urls|x.dll|", "Shop.Api");
	expect_name(dotnet, "dotnet|exec|--depsfile|a.deps.json|--fx-version|8.0.1|App.DLL|",
		    "App");
	expect_name(dotnet, "dotnet|--roll-forward|Major|-d|My App.dll", "My App");
	expect_name("/usr/lib/dotnet/dotnet (deleted)", "renamed|App.dll|", "App");
	expect_name("/usr/bin/mono-sgen", "mono|--debug|--config|c|Old.exe|", "Old");
}

static void test_sdk_commands_keep_their_verb(void **state UNUSED)
{
	expect_name("/usr/bin/dotnet", "dotnet|test|Tests.dll|", "dotnet test");
	expect_name("/usr/bin/dotnet", "dotnet|--info|", "dotnet");
	expect_name("/usr/bin/dotnet", "dotnet|exec|--depsfile", "dotnet");
}

static void test_host_is_named_after_its_file(void **state UNUSED)
{
	expect_name("/app/Shop.Api", "./Shop.Api|plugin.dll|", "Shop.Api");
	expect_name("/app/Shop (deleted)", "Shop|", "Shop");
	expect_name("", "/app/Shop|", "Shop");
	expect_name("", "", "(none)");
}

static void test_interpreters_are_passed_over(void **state UNUSED)
{
	expect_name("/usr/bin/qemu-aarch64", "qemu-aarch64|-L|/arm|/arm/dotnet|App.dll|", "App");
	expect_name("/usr/bin/qemu-aarch64-static", "/app/Shop|", "Shop");
	expect_name("/lib/ld-linux-x86-64.so.2", "/lib/ld-linux-x86-64.so.2|./Shop|", "Shop");
}

static void expect_version(const char *data, const char *constants, const char *expected)
{
	char version[RUNTIME_VERSION_SIZE];

	runtime_file__find_version(cursor__over(data, strlen(data)),
				   cursor__over(constants, strlen(constants)), version);
	assert_string_equal(version, expected);
}

static void test_version_has_its_patch_level(void **state UNUSED)
{
	expect_version("..@(#)Version 8.0.1525.16413 @Commit: 50c4", "", "8.0.15");
	expect_version("", "@(#)Version 9.0.425.16305", "9.0.4");
	expect_version("@(#)Version 8.0.23.53103", "8.0.0", "8.0.0");
	expect_version("@(#)Version 9.0.24.17209", "x 9.0.0-preview.3.24172.9+sha",
		       "9.0.0-preview.3.24172.9");
}

static void test_version_is_never_guessed(void **state UNUSED)
{
	expect_version("", "8.0.15", "");
	expect_version("@(#)Version 42.42.42.42424", "", "");
	expect_version("@(#)Version 4.700.22.55902", "", "");
	expect_version("@(#)Version 8.0.15", "", "");
	expect_version("@(#)Version 8.0.99999999999999999999.1", "", "");
	expect_version("@(#)Version N/A", "", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_launcher_is_named_after_its_app),
		cmocka_unit_test(test_sdk_commands_keep_their_verb),
		cmocka_unit_test(test_host_is_named_after_its_file),
		cmocka_unit_test(test_interpreters_are_passed_over),
		cmocka_unit_test(test_version_has_its_patch_level),
		cmocka_unit_test(test_version_is_never_guessed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
