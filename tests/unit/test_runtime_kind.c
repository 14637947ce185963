#include <stdlib.h>

#include "tests/unit/unit.h"
#include "user/capture/runtime_kind.h"

/* The kinds that this machine can run are asked of doctor itself, in test_doctor.py. */
static void test_only_what_was_run_counts(void **state UNUSED)
{
	static const struct {
		struct runtime_kind kind;
		const char *text;
	} cases[] = {
		{ { RUNTIME_CORECLR, EM_AARCH64, LIBC_GLIBC, ROUTE_LTTNG, 10 },
		  ".NET 10, arm64, glibc, LTTng: this kind has been tested only under emulation" },
		{ { RUNTIME_CORECLR, EM_AARCH64, LIBC_MUSL, ROUTE_LTTNG, 8 },
		  ".NET 8, arm64, musl, LTTng: this kind has not been tested" },
		{ { RUNTIME_CORECLR, EM_X86_64, LIBC_GLIBC, ROUTE_LTTNG_2_13, 8 },
		  ".NET 8, x86-64, glibc, LTTng 2.13: this kind has been tested only on a "
		  "stand-in" },
		{ { RUNTIME_CORECLR, EM_X86_64, LIBC_GLIBC, ROUTE_LTTNG, 12 },
		  ".NET 12, x86-64, glibc, LTTng: this kind has not been tested" },
		{ { RUNTIME_CORECLR, EM_X86_64, LIBC_GLIBC, ROUTE_LTTNG, 40 },
		  ".NET 40, x86-64, glibc, LTTng: this kind has not been tested" },
		{ { RUNTIME_NATIVE_AOT, EM_X86_64, LIBC_UNKNOWN, ROUTE_NONE, 10 },
		  "NativeAOT 10, x86-64: this kind has not been tested" },
		{ { RUNTIME_MONO, EM_X86_64, LIBC_GLIBC, ROUTE_NONE, 0 },
		  "Mono of an unknown version, x86-64, glibc: this kind has not been tested" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = runtime_kind__describe(&cases[i].kind);

		assert_string_equal(text, cases[i].text);
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_only_what_was_run_counts) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
