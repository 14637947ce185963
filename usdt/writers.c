/*
 * The sites of a runtime built without LTTng: EventPipeWriteEvent<name>, which takes the same
 * arguments as FireEtXplat<name>, and is called whether or not a session listens.
 */
#include <stdio.h>

#include "usdt/locate.h"

/* The function that registers the provider's events is found by this one. */
#define THROWN_ID 80
#define THROWN_KEYWORDS 0x200008000ULL
#define FEWEST_EVENTS 100
#define MASK_READER_LIMIT 32
/* A dead copy of the context is never read, and the live one is in dozens of places. */
#define FEWEST_CONTEXT_READS 8

/* From ClrEtwAll.man. */
static const struct {
	uint32_t id;
	const char *name;
} names[] = {
	{ 1, "GCStart" },
	{ 2, "GCEnd" },
	{ 3, "GCRestartEEEnd" },
	{ 4, "GCHeapStats" },
	{ 7, "GCRestartEEBegin" },
	{ 8, "GCSuspendEEEnd" },
	{ 9, "GCSuspendEEBegin" },
	{ 10, "GCAllocationTick" },
	{ 13, "GCFinalizersEnd" },
	{ 14, "GCFinalizersBegin" },
	{ 29, "FinalizeObject" },
	{ 35, "GCTriggered" },
	{ 70, "ThreadCreating" },
	{ 71, "ThreadRunning" },
	{ 73, "TypeLoadStart" },
	{ 74, "TypeLoadStop" },
	{ 80, "ExceptionThrown" },
	{ 81, "ContentionStart" },
	{ 85, "ThreadCreated" },
	{ 90, "ContentionLockCreated" },
	{ 91, "ContentionStop" },
	{ 143, "MethodLoadVerbose" },
	{ 144, "MethodUnloadVerbose" },
	{ 145, "MethodJittingStarted" },
	{ 151, "DomainModuleLoad" },
	{ 152, "ModuleLoad" },
	{ 153, "ModuleUnload" },
	{ 154, "AssemblyLoad" },
	{ 155, "AssemblyUnload" },
	{ 156, "AppDomainLoad" },
	{ 157, "AppDomainUnload" },
	{ 159, "R2RGetEntryPoint" },
	{ 160, "R2RGetEntryPointStart" },
	{ 187, "RuntimeInformationStart" },
	{ 200, "IncreaseMemoryPressure" },
	{ 201, "DecreaseMemoryPressure" },
	{ 202, "GCMarkWithType" },
	{ 203, "GCJoin" },
	{ 204, "GCPerHeapHistory" },
	{ 205, "GCGlobalHeapHistory" },
	{ 250, "ExceptionCatchStart" },
	{ 251, "ExceptionCatchStop" },
	{ 252, "ExceptionFinallyStart" },
	{ 253, "ExceptionFinallyStop" },
	{ 254, "ExceptionFilterStart" },
	{ 255, "ExceptionFilterStop" },
	{ 256, "ExceptionThrownStop" },
	{ 280, "TieredCompilationSettings" },
	{ 281, "TieredCompilationPause" },
	{ 282, "TieredCompilationResume" },
	{ 283, "TieredCompilationBackgroundJitStart" },
	{ 284, "TieredCompilationBackgroundJitStop" },
	{ 290, "AssemblyLoadStart" },
	{ 291, "AssemblyLoadStop" },
	{ 301, "WaitHandleWaitStart" },
	{ 302, "WaitHandleWaitStop" },
	{ 303, "AllocationSampled" },
};

const struct event_key gc_mask_events[GC_MASK_COUNT] = {
	[GC_MASK_INFORMATION] = { 1, 0 },
	[GC_MASK_VERBOSE] = { 203, 2 },
};

/* A function that reads the global in which an event is kept. */
struct reader {
	uint64_t function, size;
	const struct registration *event;
	bool passes_it_on;
};

struct search {
	const struct elf_section *text;
	const struct function_table *functions;
	registrations events;	    /* by slot */
	VEC(struct reader) readers; /* by function */
	VEC(uint64_t) byte_reads;   /* the word of each global of which a byte is read */
	VEC(uint64_t) mask_askers[GC_MASK_COUNT];
};

/* Other providers' events may be registered by the same function. Returns the provider's slot. */
static uint64_t keep_runtime_provider(registrations *events)
{
	uint64_t provider = 0;
	size_t kept = 0;

	vec_for_each(event, events)
		if (event->key.id == THROWN_ID && event->keywords == THROWN_KEYWORDS)
			provider = event->provider_slot;
	vec_for_each(event, events)
		if (provider && event->provider_slot == provider)
			events->items[kept++] = *event;
	events->count = kept < FEWEST_EVENTS ? 0 : kept;
	return events->count ? provider : 0;
}

static uint64_t find_events(struct search *search)
{
	struct cursor code = search->text->bytes;
	uint64_t provider = 0, function, length;

	while (!provider && code__next_constant(&code, THROWN_KEYWORDS) &&
	       function_table__find(search->functions, search->text->address + code.at - 1,
				    &function, &length)) {
		search->events.count = 0;
		code__read_registrations(search->text, function, length, &search->events);
		provider = keep_runtime_provider(&search->events);
		cursor__seek(&code, MAX(code.at, function + length - search->text->address));
	}
	return provider;
}

static int by_slot(const void *left, const void *right)
{
	const struct registration *a = left, *b = right;

	return COMPARE(a->slot, b->slot);
}

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool is_event(const struct registration *event, struct event_key key)
{
	return event->key.id == key.id && event->key.version == key.version;
}

static void note_load(void *context, uint64_t instruction, uint64_t global, enum load_kind kind)
{
	struct search *search = context;
	struct reader reader = { .passes_it_on = kind == LOAD_FIRST_ARGUMENT };

	if (kind == LOAD_BYTE) {
		vec__push(&search->byte_reads, global & ~7ULL);
		return;
	}
	reader.event = bsearch(&(struct registration){ .slot = global }, search->events.items,
			       search->events.count, sizeof(*reader.event), by_slot);
	if (reader.event && search->readers.count < USDT_SITE_LIMIT &&
	    function_table__find(search->functions, instruction, &reader.function, &reader.size))
		vec__push(&search->readers, reader);
}

/* A function that reads several events had their writers inlined, and has arguments of its own. */
static const struct reader *find_writer(const struct search *search,
					const struct registration *event)
{
	const struct reader *writer = NULL;

	vec_for_each(reader, &search->readers) {
		if (reader->event != event || !reader->passes_it_on)
			continue;
		if (writer && writer->function != reader->function)
			return NULL;
		writer = reader;
	}
	vec_for_each(reader, &search->readers)
		if (writer && reader->function == writer->function && reader->event != event)
			return NULL;
	return writer;
}

static void add_site(struct usdt_sites *sites, const struct search *search,
		     const struct registration *event, const char *name)
{
	const struct reader *writer = find_writer(search, event);
	struct usdt_site site = { 0 };

	if (!writer || sites->all.count >= USDT_SITE_LIMIT)
		return;
	snprintf(site.name, sizeof(site.name), event->key.version ? "%s_V%u" : "%s", name,
		 event->key.version);
	site.function = writer->function;
	site.function_size = writer->size;
	vec__push(&sites->all, site);
}

/* Once with @callee for each call, and once for each reader, since its test may be inlined. */
static void note_mask_asker(struct search *search, uint64_t instruction, uint64_t callee)
{
	uint64_t function, size;

	vec_for_each(reader, &search->readers)
		for (size_t mask = 0; reader->function == callee && mask < GC_MASK_COUNT; mask++)
			if (is_event(reader->event, gc_mask_events[mask]) &&
			    search->mask_askers[mask].count < USDT_SITE_LIMIT &&
			    function_table__find(search->functions, instruction, &function, &size))
				vec__push(&search->mask_askers[mask], function);
}

/* The GC follows the two masks only if one function asks about both: UpdateGCEventStatus. */
static void find_gc_masks(struct event_pipe_globals *globals, struct search *search)
{
	uint64_t slots[GC_MASK_COUNT] = { 0 }, start = search->text->address, callee;
	struct cursor code = search->text->bytes;
	size_t kept = 0;

	vec_for_each(reader, &search->readers) {
		for (size_t mask = 0; mask < GC_MASK_COUNT; mask++) {
			if (is_event(reader->event, gc_mask_events[mask]) &&
			    kept < MASK_READER_LIMIT) {
				slots[mask] = reader->event->slot;
				search->readers.items[kept++] = *reader;
			}
		}
	}
	search->readers.count = kept;
	vec_for_each(reader, &search->readers)
		note_mask_asker(search, reader->function, reader->function);
	while (code__next_branch(&code, start, BRANCH_CALL, &callee))
		note_mask_asker(search, start + code.at - 1, callee);

	vec_for_each(one, &search->mask_askers[GC_MASK_INFORMATION])
		vec_for_each(other, &search->mask_askers[GC_MASK_VERBOSE])
			if (*one == *other)
				memcpy(globals->gc_masks, slots, sizeof(slots));
}

/* The level and the flag of a context share its second word. */
static void find_contexts(struct event_pipe_globals *globals, struct search *search)
{
	const uint64_t *reads = search->byte_reads.items;
	size_t next;

	vec__sort(&search->byte_reads, by_value);
	for (size_t i = 0; i < search->byte_reads.count; i = next) {
		for (next = i; next < search->byte_reads.count && reads[next] == reads[i];)
			next++;
		if (next - i >= FEWEST_CONTEXT_READS)
			vec__push(&globals->contexts, reads[i] - sizeof(uint64_t));
	}
}

void writers__collect(struct usdt_sites *sites, const struct elf_section *text,
		      const struct function_table *functions)
{
	struct search search = { text, functions };

	sites->event_pipe.provider = find_events(&search);
	if (sites->event_pipe.provider) {
		vec__sort(&search.events, by_slot);
		code__each_load(text, note_load, &search);
		vec_for_each(event, &search.events)
			for (size_t i = 0; i < ARRAY_SIZE(names); i++)
				if (names[i].id == event->key.id)
					add_site(sites, &search, event, names[i].name);
		find_gc_masks(&sites->event_pipe, &search);
		find_contexts(&sites->event_pipe, &search);
	}
	vec__free(&search.events);
	vec__free(&search.readers);
	vec__free(&search.byte_reads);
	for (size_t mask = 0; mask < GC_MASK_COUNT; mask++)
		vec__free(&search.mask_askers[mask]);
}
