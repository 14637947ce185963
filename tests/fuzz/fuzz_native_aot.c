/* A NativeAOT image from its list of modules on, a symbol of it, and its crash report. */
#include "base/text.h"
#include "clr/aot/crash_report.h"
#include "clr/aot/methods.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_runtime.h"

enum {
	MODULES = 8,
	HEADER = 16,
	METADATA = 0x100,
	STACK_TRACES = 0x180,
	INVOKES = 0x1a0,
	TYPES = 0x1b0,
	REFERENCES = 0x1c0,
	STUBS = 0x1d0,
	CODE = 0x1e0,
	SIZE = 0x200,
};

/* Numbers below 128 take a byte, and a handle's kind and offset two. */
#define N(number) ((number) << 1)
#define HANDLE(kind, at) (((kind) << 2 | 1) & 0xff), ((kind) >> 6 | (at) << 1)

/* The assembly Shop with its type Shelf`1 and that type's method Put(T[]), as .NET 10 has them. */
static const uint8_t metadata[] = {
	0xfd,
	0xdf,
	0xad,
	0xde,
	N(1),
	N(6),
	[6] = 0,
	N(60),
	0,
	0,
	0,
	0,
	0,
	0,
	0,
	N(16),
	[16] = HANDLE(56, 6),
	0,
	N(1),
	N(23),
	0,
	0,
	[23] = 0,
	0,
	N(16),
	N(65),
	0,
	0,
	0,
	0,
	N(1),
	N(38),
	0,
	0,
	0,
	N(1),
	N(42),
	[38] = 0,
	0,
	N(73),
	N(46),
	[42] = 0,
	0,
	0,
	N(77),
	[46] = 0,
	0,
	HANDLE(63, 55),
	N(1),
	HANDLE(55, 53),
	[53] = HANDLE(63, 55),
	[55] = 0,
	[60] = N(4),
	'S',
	'h',
	'o',
	'p',
	[65] = N(7),
	'S',
	'h',
	'e',
	'l',
	'f',
	'`',
	'1',
	[73] = N(3),
	'P',
	'u',
	't',
	[77] = N(1),
	'T',
};

static void build(uint8_t bytes[SIZE])
{
	static const uint32_t tables[][3] = {
		{ 313, METADATA, STACK_TRACES }, { 327, STACK_TRACES, INVOKES },
		{ 306, INVOKES, TYPES },	 { 301, TYPES, REFERENCES },
		{ 308, REFERENCES, STUBS },
	};
	static const uint8_t traces[] = { 1, 0, 0, 0, 7, 23, 0, 0, 58 << 1, N(73), N(46) };
	static const uint8_t invokes[] = { 0, 2, 4, 0, N(1), N(0x20), N(38), N(0), N(1) };
	static const uint8_t types[] = { 0, 2, 4, 0, N(1), N(1), 0xf, 23, 0, 0, 58 << 1 };

	fake_runtime__put(bytes, MODULES, HEADER, 8);
	fake_runtime__put(bytes, HEADER, 0x525452 | 16ULL << 32, 8);
	fake_runtime__put(bytes, HEADER + 12, ARRAY_SIZE(tables) | 24 << 16, 4);
	for (size_t i = 0; i < 3 * ARRAY_SIZE(tables); i++)
		fake_runtime__put(bytes, HEADER + 16 + 8 * i, tables[i / 3][i % 3], 8);
	memcpy(bytes + METADATA, metadata, sizeof(metadata));
	memcpy(bytes + STACK_TRACES, traces, sizeof(traces));
	fake_runtime__put(bytes, STACK_TRACES + sizeof(traces),
			  CODE - STACK_TRACES - sizeof(traces), 4);
	memcpy(bytes + INVOKES, invokes, sizeof(invokes));
	memcpy(bytes + TYPES, types, sizeof(types));
	fake_runtime__put(bytes, REFERENCES + 4, STUBS - REFERENCES - 4, 4);
	fake_runtime__put(bytes, STUBS, 0xe908c78348 | (CODE + 1ULL - STUBS - 9) << 40, 8);
}

/* How many of the methods have the seed's name. */
static int ask(const uint8_t *data, size_t size, const char *symbol)
{
	struct buffer_memory file = buffer_memory__over(data, size);
	const struct aot_image image = { &file.memory, MODULES, STUBS, CODE - STUBS };
	struct aot_methods *methods = aot_methods__read(&image);
	struct aot_name name;
	int found = 0;

	for (uint64_t start = CODE; start < SIZE; start++)
		found += aot_methods__name(methods, start, &name) &&
			 text__equal(name.method, "Shelf<T>.Put(T[])");
	aot_methods__name_symbol(methods, symbol, &name);
	aot_methods__free(methods);
	return found;
}

void fuzz__seeds(void)
{
	uint8_t bytes[SIZE] = "Shop_A";

	build(bytes);
	fuzz__check(ask(bytes, sizeof(bytes), "") == 2);
	fuzz__add_seed(bytes, sizeof(bytes));
	fuzz__add_text_seed("S_P_CoreLib_System_List_1<Int32__System___Canon>__Add_0");
	fuzz__add_text_seed("{\"reason\":\"1\",\"message\":\"m\",\"exception\":{\"type\":\"E\","
			    "\"message\":\"m\",\"stack\":[{\"ip\":\"0x1\"}]}}");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz__string(data, size);
	struct aot_crash_report report;

	ask(data, size, text);
	aot_crash_report__parse(&report, (const char *)data, size);
	aot_crash_report__free(&report);
	free(text);
	return 0;
}
