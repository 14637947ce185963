/*
 * The runtime reports some work by a pair of events. The nearest function that leads to both, by
 * itself or through wrappers, is the one that does the work between them.
 */
#include "base/text.h"
#include "usdt/locate.h"
#include "user/stack/runtime/findings.h"

#define CALL_LEVELS 3
#define LONE_EVENT_LEVELS 2 /* its wrapper, and the callers of that */
#define RAISER_LIMIT 256

static const struct {
	const char *begins, *ends, *work;
} pairs[] = {
	{ "TypeLoadStart", "TypeLoadStop", "type loading" },
	{ "AssemblyLoadStart", "AssemblyLoadStop", "assembly loading" },
	{ "R2RGetEntryPointStart", "R2RGetEntryPoint", WORK_BINDING },
	/* Only the code of this feature raises it, and its thread does so as it starts. */
	{ USDT_PRIVATE "MulticoreJit", NULL, "multicore JIT" },
	{ "ContentionStart", "ContentionStop", "lock contention" },
	{ "GCFinalizersBegin", "GCFinalizersEnd", "finalizers" },
	{ "TieredCompilationBackgroundJitStart", "TieredCompilationBackgroundJitStop",
	  WORK_TIERING },
};

/* Each pair has two bits in @events. */
typedef VEC(struct raiser {
	uint64_t function;
	uint32_t events;
}) raisers;

static void add_raiser(raisers *all, uint64_t function, uint32_t events)
{
	vec_for_each(raiser, all) {
		if (raiser->function == function) {
			raiser->events |= events;
			return;
		}
	}
	if (function && all->count < RAISER_LIMIT)
		vec__push(all, (struct raiser){ function, events });
}

static int by_function(const void *left, const void *right)
{
	const struct raiser *a = left, *b = right;

	return COMPARE(a->function, b->function);
}

/* Passes the events of each raiser on to those that call it, or end by jumping to it. */
static void add_callers(raisers *all, const struct elf_section *text,
			const struct function_table *functions)
{
	uint64_t start, size;
	raisers callers = {};

	vec__sort(all, by_function);
	for (enum branch_kind kind = BRANCH_CALL; all->count && kind <= BRANCH_JUMP; kind++) {
		struct cursor code = text->bytes;
		struct raiser key;

		while (code__next_branch(&code, text->address, kind, &key.function)) {
			const struct raiser *called =
				bsearch(&key, all->items, all->count, sizeof(key), by_function);

			if (called && function_table__find(functions, text->address + code.at - 1,
							   &start, &size))
				add_raiser(&callers, start, called->events);
		}
	}
	vec_for_each(caller, &callers)
		add_raiser(all, caller->function, caller->events);
	vec__free(&callers);
}

/* Once a pair is whole somewhere, the search for it ends. */
static void add_pairs(runtime_findings *findings, raisers *all, int level)
{
	uint32_t found = 0;
	size_t kept = 0;

	vec_for_each(raiser, all) {
		for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
			bool needs_end = pairs[i].ends || level < LONE_EVENT_LEVELS;
			uint32_t whole = (needs_end ? 3U : 1U) << 2 * i;

			if ((raiser->events & whole) != whole)
				continue;
			runtime_findings__add(findings, raiser->function, NAME_EVENTS,
					      pairs[i].work);
			found |= whole;
		}
	}
	vec_for_each(raiser, all) {
		raiser->events &= ~found;
		if (raiser->events)
			all->items[kept++] = *raiser;
	}
	all->count = kept;
}

/* In any of its versions, such as ContentionStart_V2. */
static bool is_event(const struct usdt_site *site, const char *name)
{
	return name && text__starts_with(site->name, name) && strchr("_", site->name[strlen(name)]);
}

void runtime_findings__add_events(runtime_findings *findings, struct elf_file *file)
{
	struct elf_section text;
	struct function_table functions;
	struct usdt_sites sites = {};
	raisers all = {};

	if (!usdt_sites__read(&sites, file) && elf_file__section(file, ".text", &text) &&
	    function_table__open(&functions, file)) {
		vec_for_each(site, &sites.all) {
			for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
				if (is_event(site, pairs[i].begins))
					add_raiser(&all, site->function, 1U << 2 * i);
				if (is_event(site, pairs[i].ends))
					add_raiser(&all, site->function, 2U << 2 * i);
			}
		}
		for (int level = 1; level <= CALL_LEVELS; level++) {
			add_callers(&all, &text, &functions);
			add_pairs(findings, &all, level);
		}
	}
	vec__free(&all);
	usdt_sites__free(&sites);
}
