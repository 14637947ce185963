#include "user/stack/runtime/names.h"

#include "base/text.h"
#include "usdt/locate.h"

/* The linker keeps one copy of equal functions, and only the shortest are equal by chance. */
#define OWN_SIZE_LEAST 16

struct runtime_names {
	runtime_findings all; /* by function, then by source */
};

static int by_function(const void *left, const void *right)
{
	const struct runtime_name *a = left, *b = right;

	return COMPARE(a->function, b->function);
}

static int best_first(const void *left, const void *right)
{
	const struct runtime_name *a = left, *b = right;

	return by_function(a, b) ?: COMPARE(a->source, b->source);
}

bool runtime_names__apply_to(const struct elf_file *file)
{
	return elf_file__export(file, "g_dacTable", NULL);
}

struct runtime_names *runtime_names__read(struct elf_file *file)
{
	struct runtime_names *names = xcalloc(1, sizeof(*names));
	pointers all = {};

	pointers__read(&all, file);
	runtime_findings__add_calls(&names->all, file, &all);
	runtime_findings__add_helpers(&names->all, file, &all);
	runtime_findings__add_events(&names->all, file);
	vec__sort(&names->all, best_first);
	vec__free(&all);
	return names;
}

void runtime_names__free(struct runtime_names *names)
{
	if (!names)
		return;
	vec_for_each(name, &names->all)
		free((char *)name->text);
	vec__free(&names->all);
	free(names);
}

/* What the best source says of @function, unless it says two things. */
static struct runtime_name look_up(const runtime_findings *all, uint64_t function)
{
	const struct runtime_name none = { function }, *first = NULL;

	if (all->count)
		first = bsearch(&none, all->items, all->count, sizeof(none), by_function);
	if (!first)
		return none;
	while (first > all->items && first[-1].function == function)
		first--;
	for (const struct runtime_name *name = first;
	     name < all->items + all->count && !best_first(name, first); name++)
		if (!text__equal(name->text, first->text))
			return none;
	return *first;
}

/* The runtime picks fast helpers as it starts. Each gives up by a jump to the one in the table. */
static struct runtime_name look_up_slow_path(const runtime_findings *all, struct cursor code,
					     uint64_t start)
{
	uint64_t target;

	for (enum branch_kind kind = BRANCH_JUMP; kind <= BRANCH_SHORT_JUMP; kind++) {
		for (code.at = 0; code__next_branch(&code, start, kind, &target);) {
			struct runtime_name name = look_up(all, target);

			if (name.text && name.source >= NAME_HELPER &&
			    name.source <= NAME_SLOW_PATH)
				return name;
		}
	}
	return (struct runtime_name){ start };
}

struct runtime_name runtime_names__find(const struct runtime_names *names,
					const struct elf_file *file, uint64_t start, uint64_t size)
{
	struct runtime_name name = look_up(&names->all, start);
	uint8_t bytes[SMALL_FUNCTION_SIZE];
	struct cursor code;

	if (size < OWN_SIZE_LEAST)
		return (struct runtime_name){ start };
	if (name.text || size > sizeof(bytes))
		return name;
	code = cursor__over(bytes, elf_file__read(file, start, bytes, size));
	name = (struct runtime_name){ start, NAME_CODE, runtime_code__stub_work(code) };
	return name.text ? name : look_up_slow_path(&names->all, code, start);
}

const char *runtime_work__of_caller(const char *method)
{
	static const struct {
		const char *type, *work;
	} callers[] = {
		{ "System.Runtime.CompilerServices.CastHelpers.", WORK_CASTING },
		{ "System.Runtime.CompilerServices.GenericsHelpers.", WORK_GENERICS },
		{ "System.Runtime.CompilerServices.VirtualDispatchHelpers.", WORK_GENERICS },
		{ "System.Runtime.CompilerServices.StaticsHelpers.", WORK_STATICS },
		{ "System.Runtime.EH.", WORK_EXCEPTIONS },
		{ "System.Runtime.StackFrameIterator.", WORK_EXCEPTIONS },
		{ "System.Threading.Monitor.", WORK_LOCKS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		if (text__starts_with(method, callers[i].type))
			return callers[i].work;
	return NULL;
}
