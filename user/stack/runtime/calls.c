/* A QCall's entry holds the function's symbol, and an FCall's the name of a managed method. */
#include <ctype.h>

#include "base/text.h"
#include "usdt/runtime_calls.h"
#include "user/stack/runtime/findings.h"

#define WORD sizeof(uint64_t)
#define CLASS_LIMIT 256
#define FCALL_LIMIT 256 /* in one class */
#define FCALL_ENDS_ARRAY 1
#define FCALL_HAS_SIGNATURE 2

/*
 * Optimised code enters these with no managed frame between, so only their symbols tell them from
 * the wait for a lock.
 */
static const struct {
	const char *method, *symbol;
} blocking_calls[] = {
	{ "Monitor.ObjWait", "ObjectNative::WaitTimeout" },
	{ "Thread.Join", "ThreadNative::Join" },
	{ "Thread.SleepInternal", "ThreadNative::Sleep" },
};

struct search {
	runtime_findings *findings;
	const pointers *pointers;
	VEC(struct fcall_class {
		char name[RUNTIME_CALL_NAME_SIZE];
		uint64_t calls;
		uint64_t size;
	})
	classes;
};

static bool is_identifier(const char *name)
{
	size_t length = 0;

	while (isalnum((uint8_t)name[length]) || name[length] == '_')
		length++;
	return length && !name[length] && length < RUNTIME_CALL_NAME_SIZE - 1;
}

/* An FCall is its flags, its function, its name and perhaps a signature. 0 if there are none. */
static uint64_t measure_fcalls(const struct search *search, const struct elf_file *file,
			       uint64_t start)
{
	uint64_t at = start, flags;

	for (int i = 0; i < FCALL_LIMIT && !pointers__target(search->pointers, at); i++) {
		bool is_named = pointers__target(search->pointers, at + 2 * WORD);

		if ((at == start && !is_named) ||
		    elf_file__read(file, at, &flags, sizeof(flags)) != sizeof(flags))
			break;
		if (flags & FCALL_ENDS_ARRAY)
			return at - start;
		if (!is_named)
			break;
		at += (flags & FCALL_HAS_SIGNATURE ? 4 : 3) * WORD;
	}
	return 0;
}

/* A class is three pointers: to its name, to its namespace and to its FCalls. */
static void find_classes(struct search *search, const struct elf_file *file)
{
	const struct pointer *all = search->pointers->items;
	GElf_Shdr strings;

	if (!elf_file__section_header(file, ".rodata", &strings))
		return;
	for (size_t i = 0; i + 2 < search->pointers->count && search->classes.count < CLASS_LIMIT;
	     i++) {
		struct fcall_class class = { .calls = all[i + 2].target };

		if (all[i + 2].at != all[i].at + 2 * WORD ||
		    all[i].target - strings.sh_addr >= strings.sh_size ||
		    all[i + 1].target - strings.sh_addr >= strings.sh_size)
			continue;
		class.size = measure_fcalls(search, file, class.calls);
		if (class.size)
			elf_file__read(file, all[i].target, class.name, sizeof(class.name) - 1);
		if (is_identifier(class.name))
			vec__push(&search->classes, class);
	}
}

static void add_fcall(struct search *search, const struct runtime_call *call)
{
	const struct fcall_class *owner = NULL;
	const char *symbol = NULL;
	char *method;

	vec_for_each(class, &search->classes)
		if (call->entry - class->calls < class->size)
			owner = class;
	if (!owner)
		return;
	method = xasprintf("%s.%s", owner->name, call->name);
	for (size_t i = 0; i < ARRAY_SIZE(blocking_calls); i++)
		if (text__equal(method, blocking_calls[i].method))
			symbol = blocking_calls[i].symbol;
	runtime_findings__add(search->findings, call->function, symbol ? NAME_SYMBOL : NAME_FCALL,
			      symbol ?: method);
	free(method);
}

static void add_call(void *context, const struct runtime_call *call)
{
	struct search *search = context;

	if (!is_identifier(call->name))
		return;
	/* Where a pointer precedes it, what looks like an FCall is halves of two QCalls. */
	if (call->is_fcall && !pointers__target(search->pointers, call->entry - WORD))
		add_fcall(search, call);
	/* Other tables pair names and functions too. A QCall is called Class_Method. */
	else if (!call->is_fcall && isupper((uint8_t)call->name[0]) && strchr(call->name, '_') &&
		 strpbrk(call->name, "abcdefghijklmnopqrstuvwxyz"))
		runtime_findings__add(search->findings, call->function, NAME_SYMBOL, call->name);
}

void runtime_findings__add_calls(runtime_findings *findings, struct elf_file *file,
				 const pointers *all)
{
	struct search search = { findings, all };

	find_classes(&search, file);
	runtime_calls__each(file, add_call, &search);
	vec__free(&search.classes);
}
