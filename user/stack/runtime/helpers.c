/*
 * The JIT's helpers are in a table without names, in the order of the runtime's jithelpers.h. An
 * entry is a function, or zero, or the number of a slot in a second table that can be changed.
 */
#include <ctype.h>

#include "usdt/locate.h"
#include "user/stack/runtime/findings.h"

#define WORD sizeof(uint64_t)
#define SHAPE_LIMIT 256

static const char *const works[] = {
	['a'] = WORK_ALLOCATION,
	['c'] = WORK_CASTING,
	['e'] = WORK_EXCEPTIONS,
	['g'] = WORK_GENERICS,
	['i'] = "class initialisation",
	['l'] = WORK_LOCKS,
	['n'] = "counting for PGO",
	['o'] = "on-stack replacement",
	['p'] = "stopping for a GC",
	['s'] = WORK_STATICS,
	['t'] = "string literals",
	['v'] = "P/Invoke transition",
	['w'] = WORK_BARRIER,
	['x'] = NULL,
	['y'] = "typeof",
};

/*
 * Each table, from the entry of slot 1 on: a small letter for a function, a capital for the next
 * slot, a dot for zero. A table must have one of these shapes throughout, or it is not used.
 */
static const char *const shapes[] = {
	/* .NET 6 */
	"XxXxXxxxxxxxaA.A..aaaAAAt.iiXXXXXXXXXXaXccXXeexeeeeexeee.llllxxPpxxWWwWwxxxxxxxx"
	"xxxxxxxxx..ssSSSSsssssssssssxXXXxx.xxxxggggyyxxxx.g.........xxx.x..xx..........."
	".xxxxxxxvvxxxx.xonn",
	/* .NET 7 */
	"XxXxXxxxxxxxaA.A..aaAAAt.iiXXXXXXXXXcXaXccXXeexeeeeexeee.llllxxPpxxWWwWwxxxxxxxx"
	"xxxxxxxxx.ssSSSSsssssssssssxXXXxx.xxxxggggyyxxxx.g.........xx............xxxxxxx"
	"xvvxxxx.xoonnnnnn",
	/* .NET 8 */
	"XxXxXxxxxxxxaaA.A..aaaaAAAtiiXXXXXXXXXcXaXccXXeexeeeeexeee.llllxxPpxxWWwWwxxxxxx"
	"xxxxxxxxxxxx.ssSSSSsssssssssssssxXXXxx.xxxxggggyyxxxxg............xx............"
	"xxxxxxxxxvvxxxx.xoonnnnnnnn",
	/* .NET 9 */
	"XXxxxxxxxXxXxXxXxxaaA.A..aaaaAAAtiiXXXXXXXXXcXaXcccXXEExXXXXXxeee.llllxxPpxxWWwW"
	"Xxx.sssssssssssssssssssssssxXXXxx.xxXXXxggggyyxxxxg.............XX............xx"
	"XXXXXXXvvxxxx.xoonnnnnnnnnn",
	/* .NET 10 */
	"XxXXxXxxaaA.AA.AAaaAAAXXXXXXXXXXXXcXXXXXXXXEEEXXXXXXxXXX.XXxXPPxWWwWXXX.XXSSSSss"
	"ssssXXXXXXXXXXXXxXXXx.xxXXXxXXXXXXXXX.............XX............xxXXXXXXXvvxxxx."
	"xoonnnnnnnnnn",
	/* .NET 11 */
	"XxXXxXxxaaA.AA.AAaaAAAXXXXXXXXXXXcXXXXXXXXEEEXXXXXXxXXXXXxXPPxWWXXX.XXSSSSssssss"
	"XXXXXXXXXXXXxxXXXx.XxXXXxXXXXXXXXX.............XX............xxXXXXXXXvvxxxx...x"
	"oonnnnnnnnnn",
};

struct table {
	struct elf_file *file;
	const pointers *pointers;
	const char *shape;
	uint64_t start;
};

static bool has_shape(const struct table *table)
{
	uint64_t words[SHAPE_LIMIT], slots = 0;
	size_t count = strlen(table->shape);

	for (size_t i = 0; i < count; i++)
		if (!pointers__target(table->pointers, table->start + i * WORD) !=
		    !islower(table->shape[i]))
			return false;
	if (elf_file__read(table->file, table->start, words, count * WORD) != count * WORD)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!islower(table->shape[i]) && words[i] != (table->shape[i] == '.' ? 0 : ++slots))
			return false;
	return true;
}

/* The first two slots for allocation start out as the first function for it. 0 if not found. */
static uint64_t find_slots(const struct table *table)
{
	uint64_t allocator =
		pointers__target(table->pointers, table->start + strcspn(table->shape, "a") * WORD);
	size_t before = 0;

	for (const char *entry = table->shape; *entry != 'A'; entry++)
		before += !!isupper(*entry);
	vec_for_each(pointer, table->pointers)
		if (pointer->target == allocator &&
		    pointers__target(table->pointers, pointer->at + WORD) == allocator)
			return pointer->at - before * WORD;
	return 0;
}

/* A small helper is a fast path, and leaves the stack by a jump to the one that does the rest. */
static void add_slow_paths(runtime_findings *findings, struct elf_file *file, uint64_t helper,
			   const char *work)
{
	uint8_t bytes[SMALL_FUNCTION_SIZE];
	struct function_table functions;
	uint64_t target, start, size;
	struct cursor code;

	if (!function_table__open(&functions, file) ||
	    !function_table__find(&functions, helper, &start, &size) || start != helper ||
	    size > sizeof(bytes))
		return;
	code = cursor__over(bytes, elf_file__read(file, helper, bytes, size));
	while (code__next_branch(&code, helper, BRANCH_JUMP, &target))
		if (function_table__find(&functions, target, &start, &size) && start == target)
			runtime_findings__add(findings, target, NAME_SLOW_PATH, work);
}

static void add_table(runtime_findings *findings, const struct table *table)
{
	uint64_t slots = find_slots(table), next_slot = 0;

	for (size_t i = 0; table->shape[i]; i++) {
		char letter = table->shape[i];
		uint64_t at =
			isupper(letter) ? slots + next_slot++ * WORD : table->start + i * WORD;
		uint64_t function = pointers__target(table->pointers, at);
		const char *work = works[tolower(letter)];

		if (!work || !function || (isupper(letter) && !slots))
			continue;
		runtime_findings__add(findings, function, NAME_HELPER, work);
		if (strchr("ags", letter))
			add_slow_paths(findings, table->file, function, work);
	}
}

void runtime_findings__add_helpers(runtime_findings *findings, struct elf_file *file,
				   const pointers *all)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		size_t first_function = strspn(shapes[i], "X");

		vec_for_each(pointer, all) {
			struct table table = { file, all, shapes[i],
					       pointer->at - first_function * WORD };

			if ((pointer == all->items || pointer[-1].at < table.start) &&
			    has_shape(&table)) {
				add_table(findings, &table);
				return;
			}
		}
	}
}
