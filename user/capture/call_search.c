/* Finding the bodies of the method that was asked for: those there now, and those that follow. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "clr/metadata/method_name.h"
#include "clr/metadata/method_pattern.h"
#include "user/capture/call_budget.h"
#include "user/capture/call_tasks.h"

#define MATCH_LIMIT 4096
#define LISTED_LIMIT 20
#define SIMILAR_LIMIT 5
#define STATE_MACHINE_END "(...)"
#define BODY_SIZE_LIMIT (1u << 20)
#define FUNCLET_LIMIT 256
#define FUNCLET_ALIGNMENT 16

struct search {
	const char *pattern;
	enum pattern_match best;
	VEC(struct managed_code) matches;	 /* of the best kind; they own their names */
	VEC(struct managed_code) state_machines; /* that may be theirs; likewise */
};

static void forget_matches(struct search *search)
{
	vec_for_each(match, &search->matches)
		free((char *)match->name);
	vec__free(&search->matches);
}

/* The body of the async method or iterator Price(Int32) is Price(...). */
static bool is_state_machine_of(const char *name, const char *method)
{
	size_t length = strcspn(method, "(");

	return !text__ends_with(method, STATE_MACHINE_END) && strncmp(name, method, length) == 0 &&
	       text__equal(name + length, STATE_MACHINE_END);
}

static void note_state_machine(struct search *search, const struct managed_code *code)
{
	char *path;

	if (!code->name || code->funclet || !text__ends_with(code->name, STATE_MACHINE_END) ||
	    search->state_machines.count == MATCH_LIMIT)
		return;
	path = xasprintf("%.*s", (int)strcspn(search->pattern, "("), search->pattern);
	if (method_pattern__match(path, code->name) > MATCH_SIMILAR) {
		vec__push(&search->state_machines, *code);
		search->state_machines.items[search->state_machines.count - 1].name =
			xstrdup(code->name);
	}
	free(path);
}

static void consider(void *context, const struct managed_code *code)
{
	struct search *search = context;
	enum pattern_match match = code->name && !code->funclet
					   ? method_pattern__match(search->pattern, code->name)
					   : MATCH_NONE;

	note_state_machine(search, code);
	if (!match || match < search->best)
		return;
	if (match > search->best)
		forget_matches(search);
	search->best = match;
	if (search->matches.count < MATCH_LIMIT) {
		vec__push(&search->matches, *code);
		search->matches.items[search->matches.count - 1].name = xstrdup(code->name);
	}
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct managed_code *)left)->name,
		      ((const struct managed_code *)right)->name);
}

static void list_matches(const struct search *search, size_t limit)
{
	const char *previous = NULL;
	size_t count = 0;

	vec_for_each(match, &search->matches) {
		if (!text__equal(match->name, previous) && count++ < limit)
			log__info("  %s", match->name);
		previous = match->name;
	}
	if (count > limit)
		log__info("  and %zu more", count - limit);
}

static struct method_exits read_exits(struct managed_names *names, uint64_t start, uint64_t size)
{
	size_t wanted = size <= BODY_SIZE_LIMIT ? size : 0;
	uint8_t *code = xcalloc(wanted + 1, 1);
	bool is_read = memory__read(managed_names__memory(names), start, code, wanted);
	struct method_exits exits =
		method_exits__find(cursor__over(code, is_read ? wanted : 0), start);

	free(code);
	return exits;
}

/* The catch or finally block that follows the code which ends at @end, or NULL. */
static const struct managed_code *next_funclet(struct managed_names *names, uint64_t end)
{
	for (uint64_t at = end; at < end + FUNCLET_ALIGNMENT; at++) {
		const struct managed_code *code =
			managed_names__find(names, at, clock__monotonic());

		if (code && code->kind != MANAGED_STUB && code->start >= end)
			return code->funclet ? code : NULL;
	}
	return NULL;
}

/* The compiler ends a state machine in its body, and in the catch block around all of that. */
static void find_endings(struct managed_names *names, struct method_body *body, uint64_t size)
{
	size_t stores = body->exits.final_store_count;
	struct state_store failure = { 0 };
	uint64_t end = body->start + size;
	const struct managed_code *funclet;

	for (int i = 0; i < FUNCLET_LIMIT && (funclet = next_funclet(names, end)); i++) {
		struct method_exits exits;

		end = funclet->start + funclet->size;
		exits = read_exits(names, funclet->start, funclet->size);
		stores += exits.final_store_count;
		if (exits.final_store_count)
			failure = exits.final_store;
	}
	if (stores == 2 && body->exits.final_store_count == 1 &&
	    failure.offset == body->exits.final_store.offset) {
		body->completion = body->exits.final_store;
		body->failure = failure;
	}
}

/* False if it was known already. */
static bool add_body(struct call_watch *watch, const struct managed_code *code, int64_t loaded_ns)
{
	struct method_body body = {
		.start = code->start,
		.method_id = code->method_id,
		.is_osr = text__equal(code->tier, "tier1_osr"),
		.is_state_machine = is_state_machine_of(code->name, watch->method),
		.loaded_ns = loaded_ns,
	};

	if (call_plan__body(&watch->plan, code->start))
		return false;
	body.exits = read_exits(target__names(watch->target), code->start, code->size);
	if (watch->is_timing &&
	    managed_names__is_runtime_async(target__names(watch->target), code->start)) {
		watch->is_timing = false;
		target__lost(watch->target, DURATIONS_WHAT, UNKNOWN, 0,
			     "it is runtime-async, so it returns before its work is done; "
			     "'clrbpf awaits' shows what its calls wait for");
	}
	if (body.is_state_machine)
		find_endings(target__names(watch->target), &body, code->size);
	if (!call_plan__add(&watch->plan, &body) && !watch->uncounted_since)
		watch->uncounted_since = clock__monotonic();
	return !body.is_osr;
}

static void add_target(struct call_watch *watch, const char *name)
{
	const struct process *process = watch->target->process;

	watch->method = xstrdup(name);
	log__info("%s (%d): watching %s. A breakpoint costs about %s a hit, and a duration "
		  "includes one.",
		  process->name, watch->target->pid, name,
		  units__duration(watch->target->capture->call_budget->hit_ns).text);
}

/*
 * Returns whether to watch the state machine too. The method is a few instructions that start it,
 * and those are soon inlined. But overloads' state machines have one name.
 */
static bool note_async(struct call_watch *watch)
{
	if (!watch->plan.is_async)
		call_tasks__start(watch);
	return !strchr(watch->target->capture->options->method, '(');
}

static void use_matches(struct call_watch *watch, const struct search *search)
{
	const struct managed_code *first = search->matches.items;
	const char *process = watch->target->process->name;
	pid_t pid = watch->target->pid;

	if (!first || search->best == MATCH_SIMILAR) {
		if (watch->searched_at)
			return;
		log__info("%s (%d): no compiled method matches '%s', so waiting for one.%s",
			  process, pid, search->pattern, first ? " These are similar:" : "");
		list_matches(search, SIMILAR_LIMIT);
	} else if (compare_names(first, first + search->matches.count - 1)) {
		log__error("'%s' is ambiguous in %s (%d). Give more of the name, or the "
			   "parameters, of "
			   "one of these:",
			   search->pattern, process, pid);
		list_matches(search, LISTED_LIMIT);
		watch->target->capture->has_failed = true;
	} else {
		add_target(watch, first->name);
		vec_for_each(match, &search->matches)
			add_body(watch, match, 0);
		vec_for_each(machine, &search->state_machines)
			if (is_state_machine_of(machine->name, watch->method) && note_async(watch))
				add_body(watch, machine, 0);
		call_watch__arm(watch);
	}
}

void call_watch__search(struct call_watch *watch)
{
	struct target *target = watch->target;
	struct search search = { target->capture->options->method };
	int64_t began = clock__monotonic();

	watch->images_searched = managed_names__image_count(target__names(target));
	managed_names__each(target__names(target), consider, &search);
	vec__sort(&search.matches, compare_names);
	use_matches(watch, &search);
	if (watch->method && watch->searched_at)
		target__lost(target, CALLS_WHAT, UNKNOWN, watch->searched_at,
			     "its precompiled code was loaded a moment before it was found");
	watch->searched_at = began;
	forget_matches(&search);
	vec_for_each(machine, &search.state_machines)
		free((char *)machine->name);
	vec__free(&search.state_machines);
}

static bool is_watched(struct call_watch *watch, const struct method_load *load, const char *name)
{
	/* An event's name can be cut short. */
	for (size_t i = 0; i < watch->plan.body_count && !load->dynamic; i++) {
		if (watch->plan.bodies[i].method_id == load->method_id)
			return true;
	}
	if (!watch->method &&
	    method_pattern__match(watch->target->capture->options->method, name) > MATCH_SIMILAR)
		add_target(watch, name);
	if (watch->method && !load->dynamic && is_state_machine_of(name, watch->method))
		return note_async(watch);
	return text__equal(watch->method, name);
}

void call_watch__loaded(struct call_watch *watch, const struct method_load *load)
{
	struct managed_names *names = target__names(watch->target);
	const struct managed_code *code;
	char name[METHOD_NAME_SIZE];
	struct managed_code body;
	bool is_new;

	if (!is_watched(watch, load, method_load__name(load, name, sizeof(name))))
		return;
	/* The event's size includes the funclets. */
	code = managed_names__find(names, load->start, load->monotonic_ns);
	body = (struct managed_code){ .start = load->start,
				      .size = code ? code->size : 0,
				      .name = name,
				      .tier = load->tier,
				      .method_id = load->method_id };
	is_new = add_body(watch, &body, load->monotonic_ns);
	call_watch__arm(watch);
	if (is_new)
		target__lost(watch->target, CALLS_WHAT, UNKNOWN, load->monotonic_ns,
			     "the method was compiled, and its new code could run before the "
			     "breakpoint had followed");
}

void call_watch__unloaded(struct call_watch *watch, uint64_t start)
{
	struct method_body *body = call_plan__body(&watch->plan, start);

	if (body) {
		call_plan__remove(&watch->plan, body);
		call_watch__arm(watch);
	}
}
