#include <string.h>

#include "clr/metadata/method_name.h"
#include "tests/unit/unit.h"
#include "user/stack/managed_names.h"

static const char *spell_line(const char *line)
{
	static char name[METHOD_NAME_SIZE];
	struct method_text method;
	const char *tier;

	if (!method_text__parse(&method, line, &tier))
		return "";
	return method_name__spell(method.type, method.name, method.signature, name, sizeof(name));
}

static void events_and_perf_maps_spell_alike(UNUSED void **state)
{
	static const struct {
		const char *expected, *line;
		struct method_load load;
	} cases[] = {
		{ "A.B.Sum(Byte, Char, IntPtr, UIntPtr, String, Int32[,])",
		  "int32[] [x] A.B::Sum(uint8,char,native int,native "
		  "uint,string,int32[0...,0...])[PreJIT]",
		  { .type = "A.B",
		    .name = "Sum",
		    .signature = "int32[]  (unsigned int8,wchar,int,unsigned int,class "
				 "System.String,int32[,])" } },
		{ "Map<Int32, __Canon>.Node.Find<T1, T2>(Enumerator<__Canon>&, T1)",
		  "instance !!1 [x] Map`2+Node[System.Int32,System.__Canon]::Find(valuetype "
		  "[y]L`1/Enumerator<!1>& modreq([y]In),!!0)",
		  { .type = "Map`2+Node[System.Int32,System.__Canon]",
		    .name = "Find",
		    .signature = "instance generic !!1  (required_modifier In value class "
				 "Enumerator<!1>&,!!0)" } },
		{ "A.Call(delegate*, Boolean)",
		  "class [y]T [x] A::Call(method unmanaged cdecl void *(int32,int32),bool)",
		  { .type = "A",
		    .name = "Call",
		    .signature = "class T  (fnptr unmanaged cdecl void(int32,int32),bool)" } },
		{ "lambda_method7(...)",
		  "int32 [Anonymously Hosted] dynamicClass::lambda_method7(Closure /* MT: 0x7f00 "
		  "*/)[Optimized]",
		  { .type = "dynamicClass",
		    .name = "lambda_method7",
		    .signature = "int32  (pMT: 7f00)" } },
	};
	char name[METHOD_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(spell_line(cases[i].line), cases[i].expected);
		assert_string_equal(method_load__name(&cases[i].load, name, sizeof(name)),
				    cases[i].expected);
	}
}

static void generated_code_reads_as_its_source(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "void [x] Program::<Main>$(string[])", "Program.Main(String[])" },
		{ "void [x] Program+<<Main>$>d__0::MoveNext()", "Program.Main(...)" },
		{ "void [x] Program+<>c::<<Main>$>b__0_2(int32)", "Program.Main{lambda#3}(Int32)" },
		{ "void [x] A+<<Go>g__Step|1_0>d::MoveNext()", "A.Go.Step(...)" },
		{ "void [x] A+<Go>d__1`1[System.Int64]::MoveNext()", "A.Go<Int64>(...)" },
		{ "void [x] A+<I<B\\,C>-Go>d__1::MoveNext()", "A.I<B,C>.Go(...)" },
		{ "void [x] A+<Go>d__1::SetStateMachine()", "A.Go{state}.SetStateMachine()" },
		{ "void [x] N.<Gen_g>F0A1B__Regex1+Runner::Scan()", "N.Regex1.Runner.Scan()" },
		{ "void [x] M+Pipe #1 at line 5@6-1::Invoke()",
		  "M.Pipe #1 at line 5@6-1.Invoke()" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(spell_line(cases[i][0]), cases[i][1]);
}

static void malformed_text_is_cut_to_size(UNUSED void **state)
{
	char nested[4096] = "", name[16];

	assert_string_equal(spell_line("stub<1> GenerateResolveStub<Resolve>"), "");
	assert_string_equal(spell_line("void [x] A::B("), "");
	assert_string_equal(spell_line("void [x] A`9[::B(!7)"), "A<>.B(?)");
	assert_string_equal(method_load__name(&(struct method_load){ 0 }, name, sizeof(name)),
			    "(...)");

	for (size_t at = 0; at + 3 < sizeof(nested); at += 2)
		memcpy(nested + at, "A[", 3);
	assert_int_equal(strlen(method_name__spell(nested, "B", nested, name, sizeof(name))), 15);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_and_perf_maps_spell_alike),
		cmocka_unit_test(generated_code_reads_as_its_source),
		cmocka_unit_test(malformed_text_is_cut_to_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
