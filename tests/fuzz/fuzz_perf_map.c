/* A perf map, and the runtime's spelling of the methods in it. */
#include "perfmap/symbol_file.h"
#include "tests/fuzz/fuzz.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed(
		"0x1000 3f instance !!0 [a] N.S`1+<>c[K`2[System.Int32,B[]]]::<Go>b__1_0("
		"valuetype [b]L`1/'E'<!0>& modreq([b]In),method void *(int32[0...,0...]))"
		"[QuickJitted]\n"
		"1010 8 void [a] A+<<Go>g__Step|1_0>d::MoveNext()\n"
		"2000 8 stub<1> A<B>\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct code_map map = { .limit = 4 };

	fuzz__check(perf_map_format.parse(data, size, 0, &map) <= (int64_t)size);
	code_map__at(&map, 0x1010, 0);
	code_map__clear(&map);
	return 0;
}
