#include "usdt/sites.h"

#include <stdio.h>

#include "usdt/locate.h"
#include "usdt/runtime_calls.h"

/* A function that tests a tracepoint's state. */
struct candidate {
	struct usdt_site *site;
	uint64_t function, size;
};

struct search {
	struct usdt_sites *sites;
	struct elf_section text;
	struct function_table functions;
	VEC(struct candidate) candidates;
	int fail_fast_overloads;
};

bool usdt_site__name(struct usdt_site *site, const char *provider, const char *event)
{
	bool is_private = strcmp(provider, "DotNETRuntimePrivate") == 0;

	return (is_private || strcmp(provider, "DotNETRuntime") == 0) &&
	       snprintf(site->name, sizeof(site->name), "%s%s", is_private ? USDT_PRIVATE : "",
			event) < (int)sizeof(site->name);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct usdt_site *)a)->name, ((const struct usdt_site *)b)->name);
}

static int compare_states(const void *a, const void *b)
{
	const struct usdt_site *x = a, *y = b;

	return (x->state > y->state) - (x->state < y->state);
}

static void add_candidate(void *context, uint64_t instruction, uint64_t global)
{
	struct search *search = context;
	struct usdt_site key = { .state = global };
	struct candidate candidate = {
		.site = bsearch(&key, search->sites->all.items, search->sites->all.count,
				sizeof(key), compare_states),
	};

	if (candidate.site && search->candidates.count < (size_t)USDT_SITE_LIMIT * 16 &&
	    function_table__find(&search->functions, instruction, &candidate.function,
				 &candidate.size))
		vec__push(&search->candidates, candidate);
}

/*
 * An event's state is tested by its small EventXplatEnabled function and by its larger FireEtXplat
 * one. A function that tests several states had those inlined, and has arguments of its own.
 */
static void locate_by_state(struct search *search)
{
	struct usdt_sites *sites = search->sites;
	size_t next;

	if (!sites->all.count)
		return;
	vec__sort(&sites->all, compare_states);
	code__each_global_read(&search->text, sites->all.items[0].state,
			       sites->all.items[sites->all.count - 1].state, LTTNG_2_13_STATE,
			       add_candidate, search);

	for (size_t i = 0; i < search->candidates.count; i = next) {
		const struct candidate *all = search->candidates.items;
		bool tests_others = false;

		for (next = i;
		     next < search->candidates.count && all[next].function == all[i].function;
		     next++)
			tests_others |= all[next].site != all[i].site;
		if (!tests_others && all[i].size > all[i].site->function_size) {
			all[i].site->function = all[i].function;
			all[i].site->function_size = all[i].size;
		}
	}
	vec__free(&search->candidates);
}

/* A note lies in the FireEtXplat function itself, so it overrules the search by state. */
static void locate_by_note(void *context, const char *name, uint64_t address)
{
	struct search *search = context;
	struct usdt_site noted = { 0 };

	if (!function_table__find(&search->functions, address, &noted.function,
				  &noted.function_size))
		return;
	vec_for_each(site, &search->sites->all) {
		if (strcmp(site->name, name) == 0) {
			site->function = noted.function;
			site->function_size = noted.function_size;
			return;
		}
	}
	memcpy(noted.name, name, strlen(name));
	vec__push(&search->sites->all, noted);
}

static void locate_by_call(void *context, const struct runtime_call *call)
{
	struct search *search = context;
	struct usdt_site site = { 0 };
	bool is_overload = call->is_fcall && !strcmp(call->name, "FailFast") &&
			   search->fail_fast_overloads < USDT_FAIL_FAST_OVERLOADS;
	bool is_wait = search->sites->has_managed_waits && (!strcmp(call->name, USDT_WAIT_BEGINS) ||
							    !strcmp(call->name, USDT_WAIT_ENDS));
	bool is_qcall = !call->is_fcall && (is_wait || !strcmp(call->name, USDT_FAIL_FAST));

	if (!(is_overload || is_qcall) || search->sites->all.count >= USDT_SITE_LIMIT ||
	    !function_table__find(&search->functions, call->function, &site.function,
				  &site.function_size) ||
	    site.function != call->function)
		return;
	if (is_overload)
		snprintf(site.name, sizeof(site.name), USDT_FAIL_FAST "%d",
			 search->fail_fast_overloads++);
	else
		memcpy(site.name, call->name, strlen(call->name)); /* one of those three */
	vec__push(&search->sites->all, site);
}

/* By the name alone, so that a table of calls that cannot be read is not taken for an older one. */
static bool has_managed_waits(struct elf_file *file)
{
	struct elf_section strings;

	return elf_file__section(file, ".rodata", &strings) &&
	       memmem(strings.bytes.data, strings.bytes.size, USDT_WAIT_BEGINS,
		      sizeof(USDT_WAIT_BEGINS));
}

const char *usdt_sites__read(struct usdt_sites *sites, struct elf_file *file)
{
	struct search search = { .sites = sites };
	struct elf_section notes;
	const struct usdt_site *gc_start;

	*sites = (struct usdt_sites){ 0 };
	if (elf_file__machine(file) != code_machine)
		return "its runtime is built for another architecture";
	if (!elf_file__section(file, ".text", &search.text) ||
	    !function_table__open(&search.functions, file))
		return "its runtime has an unknown layout: no table of functions";

	tracepoints__collect(sites, file);
	locate_by_state(&search);
	if (elf_file__section(file, ".note.stapsdt", &notes))
		usdt_notes__each(notes.bytes, locate_by_note, &search);
	if (!sites->all.count)
		writers__collect(sites, &search.text, &search.functions);
	if (!sites->all.count)
		return "its runtime has an unknown layout: no LTTng tracepoints, USDT notes or "
		       "EventPipe writers";
	sites->has_managed_waits = has_managed_waits(file);
	runtime_calls__each(file, locate_by_call, &search);

	code__place_probes(&search.text, sites);
	vec_for_each(site, &sites->all)
		if (site->probe && !elf_file__offset_of(file, site->probe, &site->probe_offset))
			site->probe = 0;
	vec__sort(&sites->all, compare_names);

	gc_start = usdt_sites__find(sites, sites->event_pipe.provider ? "GCStart_V2" : "GCStart");
	if (!gc_start)
		return "its runtime has an unknown layout: no safe place for a probe";
	if (!sites->event_pipe.provider)
		sites->event_log = code__find_event_log(&search.text, gc_start);
	return NULL;
}

void usdt_sites__free(struct usdt_sites *sites)
{
	vec__free(&sites->all);
	vec__free(&sites->event_pipe.contexts);
}

const struct usdt_site *usdt_sites__find(const struct usdt_sites *sites, const char *name)
{
	struct usdt_site key = { 0 };
	const struct usdt_site *site;

	if (!sites->all.count || strlen(name) >= USDT_NAME_SIZE)
		return NULL;
	memcpy(key.name, name, strlen(name));
	site = bsearch(&key, sites->all.items, sites->all.count, sizeof(key), compare_names);
	return site && site->probe ? site : NULL;
}
