#include "user/stack/sites.h"

#include <uthash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "user/stack/machine_code.h"
#include "user/stack/managed_names.h"
#include "user/stack/regions.h"
#include "user/stack/return_search.h"
#include "user/stack/runtime/names.h"

/* Past this many, all are forgotten: those in use come back at a few microseconds each. */
#define SITE_COUNT_LIMIT 32768
/* Nothing tells when code is freed, so what is known of such code is kept for about this long. */
#define FREEABLE_KEPT_NS (30 * NS_PER_SEC)
#define FUNCLET_LIMIT 256
#define USER_ADDRESS_START 0x10000
#define USER_ADDRESS_LIMIT (1ULL << 56)

struct site_key {
	uint64_t pc;
	uint64_t code_id; /* one address holds many methods in turn; 0 in a library */
	uint64_t role;
};

struct cached_site {
	struct site_key key;
	struct site site;
	UT_hash_handle hh;
};

struct sites {
	struct regions regions;
	struct managed_names *names;
	const struct memory *memory;
	struct unwind_options options;
	int64_t monotonic_ns, swept_ns;

	struct cached_site *cache;
	bool cache_is_stale;
	struct site stub, resumer, unknown_code, not_code;
};

struct sites *sites__new(struct symbols *symbols, pid_t pid, const struct memory *memory,
			 struct managed_names *names, struct unwind_options options)
{
	struct sites *sites = xcalloc(1, sizeof(*sites));

	sites->names = names;
	sites->options = options;
	sites->not_code.frame = frame__intern(FRAME_UNKNOWN, "[unknown]", "");
	sites->unknown_code = (struct site){ sites->not_code.frame, .is_code = true };
	sites->stub = (struct site){ frame__intern(FRAME_STUB, "[stub]", ""), .is_code = true };
	sites->resumer =
		(struct site){ frame__intern(FRAME_MANAGED, "IL_STUB_AsyncResume(...)", ""),
			       .is_code = true };
	sites->memory = memory;
	regions__init(&sites->regions, symbols, pid);
	return sites;
}

static void free_site(struct cached_site *cached)
{
	frame__unref(cached->site.frame);
	frame__unref(cached->site.purpose);
	location__unref(cached->site.location);
	free(cached);
}

static void forget_all(struct sites *sites)
{
	struct cached_site *cached = sites->cache, *next;

	HASH_CLEAR(hh, sites->cache);
	for (; cached; cached = next) {
		next = cached->hh.next;
		free_site(cached);
	}
	sites->cache_is_stale = false;
}

static void forget_freeable(struct sites *sites)
{
	struct cached_site *cached, *next;

	HASH_ITER(hh, sites->cache, cached, next) {
		if (!cached->site.can_be_freed)
			continue;
		HASH_DEL(sites->cache, cached);
		free_site(cached);
	}
	if (sites->names)
		managed_names__forget_unchecked(sites->names, sites->swept_ns);
	sites->swept_ns = sites->monotonic_ns;
}

void sites__free(struct sites *sites)
{
	if (!sites)
		return;
	forget_all(sites);
	frame__unref(sites->not_code.frame);
	frame__unref(sites->stub.frame);
	frame__unref(sites->resumer.frame);
	regions__free(&sites->regions);
	free(sites);
}

void sites__note_files(struct sites *sites)
{
	sites->cache_is_stale |= regions__read(&sites->regions);
	if (sites->names)
		managed_names__note_images_now(sites->names);
}

void sites__begin(struct sites *sites, int64_t monotonic_ns)
{
	sites->monotonic_ns = monotonic_ns;
	if (sites->cache_is_stale || HASH_COUNT(sites->cache) > SITE_COUNT_LIMIT)
		forget_all(sites);
	if (monotonic_ns - FREEABLE_KEPT_NS > sites->swept_ns)
		forget_freeable(sites);
}

/* A library's code comes from its file, which has no breakpoints and outlives the process. */
static struct cursor read_code(const struct sites *sites, uint64_t address, void *buffer,
			       size_t size)
{
	const struct region *region = regions__find(&sites->regions, address);
	const struct memory *memory =
		sites->names ? managed_names__memory(sites->names) : sites->memory;

	if (region && region->library) {
		memory = library__code(region->library);
		address -= region->bias;
	}
	return cursor__over(buffer, memory->read(memory, address, buffer, size));
}

/* A call may be the last instruction of its function, so look at the call, not past it. */
static uint64_t instruction_of(const struct site_key *key)
{
	return key->pc - (key->role != SITE_INTERRUPTED);
}

static struct site describe_native(const struct sites *sites, const struct site_key *key,
				   const struct region *region)
{
	uint64_t address = instruction_of(key) - region->bias;
	struct site site = { .is_code = true, .is_library = true };
	uint8_t code[EPILOGUE_BYTES];
	bool is_funclet;

	site.rule = library__rule(region->library, address);
	site.frame = library__managed_frame(region->library, address, &is_funclet);
	if (site.frame)
		return (struct site){ site.frame, is_funclet ? rule_by_frame_pointer : site.rule,
				      .is_code = true,
				      .is_named = site.frame->kind != FRAME_UNKNOWN };
	/* musl has no table for its signal trampoline. */
	if (site.rule.kind == RULE_UNKNOWN &&
	    machine_code__returns_from_signal(read_code(sites, key->pc, code, sizeof(code))))
		site.rule.kind = RULE_SIGNAL;
	else if (site.rule.kind == RULE_UNKNOWN)
		site.rule =
			return_search__rule(library__code(region->library), key->pc - region->bias);
	site.is_named = site.rule.kind == RULE_SIGNAL;
	site.frame = site.is_named ? frame__intern(FRAME_NATIVE, "[signal]", "")
				   : library__frame(region->library, address, &site.is_named);
	site.is_runtime = library__is_runtime(region->library);
	if (site.is_runtime && !site.is_named)
		site.purpose = library__purpose(region->library, address);
	return site;
}

/*
 * A catch or finally block works in its method's frame, and is left as that is. This passes over
 * the dispatch of the exception, as the runtime's own stack traces do.
 */
static struct unwind_rule funclet_rule(const struct sites *sites, const struct managed_code *code)
{
	uint8_t bytes[PROLOGUE_BYTES];
	struct unwind_rule rule;

	if (!code->inherited_frame)
		return rule_by_frame_pointer;
	/*
	 * Where rbp points in an OSR version shows in its body, which is right before its funclets.
	 */
	for (int i = 0; code && code->funclet && i < FUNCLET_LIMIT; i++)
		code = managed_names__find(sites->names, code->start - 1, sites->monotonic_ns);
	if (!code || code->funclet)
		return rule_by_frame_pointer;
	rule = prologue__rule(read_code(sites, code->start, bytes, sizeof(bytes)), UINT64_MAX,
			      code->inherited_frame);
	return rule.cfa.base == REGISTER_FP ? rule : rule_by_frame_pointer;
}

static bool is_in_epilogue(const struct sites *sites, const struct managed_code *code,
			   uint64_t offset, struct unwind_rule *rule)
{
	uint8_t bytes[EPILOGUE_BYTES_BEHIND + EPILOGUE_BYTES];
	size_t behind = offset > EPILOGUE_BYTES_BEHIND ? EPILOGUE_BYTES_BEHIND : offset;
	struct cursor around =
		read_code(sites, code->start + offset - behind, bytes, behind + EPILOGUE_BYTES);

	cursor__take(&around, behind);
	return epilogue__rule(around, offset, code->size > offset ? code->size - offset : 0, rule);
}

/* May invalidate @code. */
static struct unwind_rule managed_rule(const struct sites *sites, const struct site_key *key,
				       const struct managed_code *code)
{
	uint64_t offset = key->pc - code->start;
	uint8_t bytes[PROLOGUE_BYTES];
	struct unwind_rule rule;
	struct cursor prologue;

	if (code->kind == MANAGED_STUB)
		return (struct unwind_rule){ RULE_UNKNOWN };
	if (code->funclet)
		return funclet_rule(sites, code);
	if (key->role == SITE_INTERRUPTED && is_in_epilogue(sites, code, offset, &rule))
		return rule;
	prologue = read_code(sites, code->start, bytes, PROLOGUE_BYTES);
	if (!prologue.size && code->has_prologue)
		prologue = cursor__over(code->prologue, sizeof(code->prologue));
	if (!prologue.size)
		return (struct unwind_rule){ RULE_UNKNOWN };
	return prologue__rule(prologue, offset, code->inherited_frame);
}

static const struct frame *managed_frame(const struct sites *sites, const struct managed_code *code)
{
	const struct frame *frame;
	char *name;

	if (code->kind == MANAGED_STUB)
		return frame__intern(FRAME_STUB, code->name ?: "[stub]", code->module);
	if (!code->name)
		return frame__intern(FRAME_UNKNOWN, "[unknown managed]", code->module);
	if (!sites->options.tier_frames || !code->tier)
		return frame__intern(FRAME_MANAGED, code->name, code->module);
	name = xasprintf("%s [%s]", code->name, code->tier);
	frame = frame__intern(FRAME_MANAGED, name, code->module);
	free(name);
	return frame;
}

static bool dispatches_continuations(const struct site *site)
{
	return strstr(site->frame->name, ">.DispatchContinuations(");
}

const struct site *sites__resumer(const struct sites *sites, const struct site *caller)
{
	return dispatches_continuations(caller) ? &sites->resumer : NULL;
}

static struct site describe_managed(const struct sites *sites, const struct site_key *key,
				    const struct managed_code *code)
{
	struct site site = { managed_frame(sites, code), .is_code = true, .is_named = code->name,
			     .can_be_freed = code->can_be_freed };
	const char *work = runtime_work__of_caller(site.frame->name);

	site.purpose = work ? frame__intern_work(work, "") : NULL;
	if (line_scope__covers(sites->options.lines.scope, site.frame))
		site.location = managed_names__locate(sites->names, code, instruction_of(key),
						      sites->options.lines.symbols);
	if (code->funclet && code->kind == MANAGED_READY_TO_RUN &&
	    !dispatches_continuations(&site)) {
		struct managed_code whole = *code;

		whole.funclet = false;
		site.rule_if_resumer = managed_rule(sites, key, &whole);
	}
	site.rule = managed_rule(sites, key, code);
	return site;
}

/* The site of @code, or without that of the library in @region. */
static const struct site *cached_site(struct sites *sites, struct site_key key,
				      const struct region *region, const struct managed_code *code)
{
	struct cached_site *cached;
	unsigned int hash;

	key.code_id = code ? code->id + 1 : 0;
	hash = (key.pc + key.role + (key.code_id << 20)) * 0x9e3779b97f4a7c15ULL >> 32;
	HASH_FIND_BYHASHVALUE(hh, sites->cache, &key, sizeof(key), hash, cached);
	if (cached)
		return &cached->site;

	cached = xcalloc(1, sizeof(*cached));
	cached->key = key;
	cached->site =
		code ? describe_managed(sites, &key, code) : describe_native(sites, &key, region);
	HASH_ADD_BYHASHVALUE(hh, sites->cache, key, sizeof(key), hash, cached);
	return &cached->site;
}

static bool is_user_address(uint64_t address)
{
	return address >= USER_ADDRESS_START && address < USER_ADDRESS_LIMIT;
}

const struct site *sites__find(struct sites *sites, uint64_t pc, enum site_role role)
{
	struct site_key key = { .pc = pc, .role = role };
	uint64_t address = instruction_of(&key);
	const struct region *region = regions__find(&sites->regions, address);
	const struct managed_code *code = NULL;

	if (!is_user_address(pc))
		return &sites->not_code;
	if (sites->names && !(region && region->library))
		code = managed_names__find(sites->names, address, sites->monotonic_ns);
	if (!code && !region) {
		sites->cache_is_stale |= regions__refresh(&sites->regions, sites->monotonic_ns);
		region = regions__find(&sites->regions, address);
	}
	if (code || (region && region->library))
		return cached_site(sites, key, region, code);
	if (!region)
		return &sites->not_code;
	/* The runtime keeps no record of its write barriers, call counters and other helpers. */
	if (region->may_be_managed && sites->names &&
	    managed_names__rules_out(sites->names, address))
		return &sites->stub;
	return &sites->unknown_code;
}

bool sites__follows_call(struct sites *sites, uint64_t address)
{
	uint8_t code[CALL_BYTES];

	if (!is_user_address(address) ||
	    !(regions__find(&sites->regions, address) ||
	      (sites->names &&
	       managed_names__find(sites->names, address - 1, sites->monotonic_ns))))
		return false;
	/* Generated code cannot be read once its process has exited, so assume a call. */
	return read_code(sites, address - sizeof(code), code, sizeof(code)).size < sizeof(code) ||
	       machine_code__ends_in_call(code);
}
