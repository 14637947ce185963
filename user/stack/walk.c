#include "user/stack/walk.h"

#include "user/stack/machine_code.h"

/* How far to look for a return address above a frame of a library that has no unwind table. */
#define SCAN_LIMIT 8192
/* The stubs that resolve an interface call push up to two words. */
#define STUB_FRAME_LIMIT (3 * WORD_SIZE)

/* The state of the thread as it was in one frame. */
struct position {
	uint64_t registers[REGISTER_COUNT];
	bool sp_is_least; /* the true one may be higher */
	enum site_role role;
	const struct site *site;
};

struct walker {
	struct sites *sites;
	struct cursor stack;
	uint64_t stack_start;
	bool reaches_top;
};

static bool read_word(const struct walker *walker, uint64_t address, uint64_t *word)
{
	struct cursor at = cursor__slice(&walker->stack, address - walker->stack_start, WORD_SIZE);

	if (!at.failed)
		*word = cursor__u64(&at);
	return !at.failed;
}

static uint64_t address_of(struct place place, const struct position *at, uint64_t cfa)
{
	return (place.base == BASE_CFA ? cfa : at->registers[place.base]) + place.offset;
}

/* A slot below the stack pointer was popped by an epilogue, and the register has its value back. */
static void restore(const struct walker *walker, struct place place, const struct position *at,
		    uint64_t cfa, uint64_t *value)
{
	if (place.base != BASE_NONE)
		read_word(walker, address_of(place, at, cfa), value);
}

/* Where the stack pointer is not known, the frame pointer is: it points at its own saved value. */
static bool find_cfa(const struct unwind_rule *rule, const struct position *at, uint64_t *cfa)
{
	*cfa = address_of(rule->cfa, at, 0);
	if (!at->sp_is_least || rule->cfa.base != REGISTER_SP || rule->cfa_is_least)
		return true;
	*cfa = at->registers[REGISTER_FP] - rule->frame_pointer.offset;
	return rule->frame_pointer.base == BASE_CFA;
}

static bool find_return_address(const struct walker *walker, const struct unwind_rule *rule,
				const struct position *at, uint64_t cfa, uint64_t *address)
{
	if (rule->return_address.base != BASE_NONE)
		return read_word(walker, address_of(rule->return_address, at, cfa), address);
	/* A frame that has made a call has lost what the link register held. */
	*address = at->registers[REGISTER_RETURN];
	return at->role == SITE_INTERRUPTED;
}

static bool leave_call(const struct walker *walker, const struct unwind_rule *rule,
		       const struct position *at, struct position *caller)
{
	uint64_t cfa, return_address;

	if (!find_cfa(rule, at, &cfa) || (rule->cfa_is_stored && !read_word(walker, cfa, &cfa)))
		return false;
	cfa += rule->cfa_addend;
	if (!find_return_address(walker, rule, at, cfa, &return_address))
		return false;
	caller->registers[REGISTER_PC] = return_address__plain(return_address);
	caller->registers[REGISTER_SP] = cfa;
	caller->sp_is_least = rule->cfa_is_least;
	caller->role = rule->kind == RULE_FAULT ? SITE_INTERRUPTED : SITE_RETURN;
	restore(walker, rule->frame_pointer, at, cfa, &caller->registers[REGISTER_FP]);
	restore(walker, rule->spare_pointer, at, cfa, &caller->registers[REGISTER_SPARE]);
	return true;
}

static bool leave_signal(const struct walker *walker, const struct position *at,
			 struct position *caller)
{
	caller->role = SITE_INTERRUPTED;
	for (int i = 0; i < REGISTER_COUNT; i++)
		if (!read_word(walker, at->registers[REGISTER_SP] + signal_frame__offset(i),
			       &caller->registers[i]))
			return false;
	return true;
}

/* Moves to the caller, if @rule leads up the stack and into code. */
static bool follow(const struct walker *walker, const struct unwind_rule *rule, struct position *at)
{
	/* A function that returns by the link register may have no frame. */
	bool takes_stack = rule->kind == RULE_SIGNAL || rule->return_address.base != BASE_NONE;
	struct position caller = *at;

	if (rule->kind == RULE_UNKNOWN ||
	    !(rule->kind == RULE_SIGNAL ? leave_signal(walker, at, &caller)
					: leave_call(walker, rule, at, &caller)) ||
	    caller.registers[REGISTER_SP] < at->registers[REGISTER_SP] + takes_stack)
		return false;
	caller.site = sites__find(walker->sites, caller.registers[REGISTER_PC], caller.role);
	if (!caller.site->is_code ||
	    (rule->is_inferred && caller.site->rule.kind != RULE_SIGNAL &&
	     !sites__follows_call(walker->sites, caller.registers[REGISTER_PC])))
		return false;
	*at = caller;
	return true;
}

/* Takes the first word within @size bytes that could be a return address for one. */
static bool scan(const struct walker *walker, int32_t size, struct position *at)
{
	struct unwind_rule rule = rule_by_scan;
	uint64_t word;

	for (int32_t offset = 0; offset < size; offset += WORD_SIZE) {
		if (!read_word(walker, at->registers[REGISTER_SP] + offset, &word))
			break;
		rule.cfa.offset = offset + WORD_SIZE;
		if (sites__follows_call(walker->sites, return_address__plain(word)) &&
		    follow(walker, &rule, at))
			return true;
	}
	return false;
}

static bool lacks_table(const struct site *site)
{
	return site->is_library && (site->rule.kind == RULE_UNKNOWN || site->rule.is_inferred);
}

static bool is_past_the_copy(const struct walker *walker, const struct position *at)
{
	const struct unwind_rule *rule = &at->site->rule;

	return !lacks_table(at->site) && rule->kind != RULE_UNKNOWN && rule->kind != RULE_SIGNAL &&
	       rule->cfa.base == REGISTER_SP &&
	       address_of(rule->cfa, at, 0) - walker->stack_start > walker->stack.size;
}

static bool leave_frameless(const struct walker *walker, struct position *at)
{
	struct unwind_rule by_link = rule_at_entry;

	if (!HAS_LINK_REGISTER)
		return scan(walker,
			    at->site->frame->kind == FRAME_STUB ? STUB_FRAME_LIMIT : WORD_SIZE, at);
	by_link.is_inferred = true;
	return follow(walker, &by_link, at);
}

static bool step(const struct walker *walker, struct position *at)
{
	if (at->site->rule.kind == RULE_CUT)
		return false;
	if (follow(walker, &at->site->rule, at))
		return true;
	if (is_past_the_copy(walker, at))
		return false;
	/* Most stubs and hand-written helpers have no frame at all. */
	if (at->role == SITE_INTERRUPTED && leave_frameless(walker, at))
		return true;
	if (follow(walker, &rule_by_frame_pointer, at))
		return true;
	return lacks_table(at->site) && scan(walker, SCAN_LIMIT, at);
}

/* Without a table to say so, a thread's first function is the one with no caller left above it. */
static bool is_unmarked_root(const struct walker *walker, const struct position *at)
{
	uint64_t used = at->registers[REGISTER_SP] - walker->stack_start;
	struct position above = *at;

	return walker->reaches_top && at->site->is_library && at->role == SITE_RETURN &&
	       walker->stack.size - used < SCAN_LIMIT && !scan(walker, SCAN_LIMIT, &above);
}

/* If the frame is a precompiled stub that resumes a method, leaves it and returns its site. */
static const struct site *leave_resumer(const struct walker *walker, struct position *at)
{
	const struct site *resumer;
	struct position caller;

	if (at->site->rule_if_resumer.kind == RULE_UNKNOWN)
		return NULL;
	caller = *at;
	if (!follow(walker, &at->site->rule_if_resumer, &caller))
		return NULL;
	resumer = sites__resumer(walker->sites, caller.site);
	if (resumer)
		*at = caller;
	return resumer;
}

void walk__run(struct walk *walk, struct sites *sites, const struct stack_snapshot *snapshot)
{
	const struct walker walker = { sites, cursor__over(snapshot->bytes, snapshot->size),
				       snapshot->registers[REGISTER_SP], snapshot->reaches_top };
	struct position at = { .role = SITE_INTERRUPTED };

	memcpy(at.registers, snapshot->registers, sizeof(at.registers));
	sites__begin(sites, snapshot->monotonic_ns);
	at.site = sites__find(sites, at.registers[REGISTER_PC], at.role);
	walk->is_whole = false;
	for (walk->depth = 0; walk->depth < ARRAY_SIZE(walk->sites);) {
		const struct site *resumer = leave_resumer(&walker, &at);

		walk->sites[walk->depth++] = resumer ?: at.site;
		if (resumer)
			continue;
		if (at.site->rule.kind == RULE_ROOT || !step(&walker, &at)) {
			walk->is_whole =
				at.site->rule.kind == RULE_ROOT || is_unmarked_root(&walker, &at);
			break;
		}
	}
}
