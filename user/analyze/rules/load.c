#include "user/analyze/rules/load.h"

#include "base/text.h"

/* How many times the pauses a method must compute for, to matter more than they do. */
#define COMPUTING_FACTOR 3

/* Only what the blamed method calls counts, and not what called it. */
static bool calls_any(const struct stack *stack, const char *const *marks)
{
	const struct frame *method = stack__app_frame(stack);

	for (size_t i = 0; stack && i < stack->depth; i++) {
		if (stack->frames[i] == method && frame__is_app(method))
			break;
		for (const char *const *mark = marks; *mark; mark++)
			if (strstr(stack->frames[i]->name, *mark))
				return true;
	}
	return false;
}

/* "Shop.Price" of "Shop.Price{lambda#1}(Item)", and "" for no method. Free it. */
static char *family_of(const struct stack *stack)
{
	const struct frame *method = stack__app_frame(stack);

	return method ? xstrndup(method->name, strcspn(method->name, "{(")) : xstrdup("");
}

static bool is_of_family(const struct stack *stack, const char *family)
{
	char *own = family_of(stack);
	bool is_same = text__equal(own, family);

	free(own);
	return is_same;
}

/* A busy server spends much of its time there, at the one place where it sends. */
static bool only_moves_data(const struct stack *stack)
{
	static const char *const transfers[] = { "sys_sendmsg", "sys_sendto", "tcp_recvmsg", NULL };

	return calls_any(stack, transfers);
}

struct hot_method hot_method__find(const struct observation *seen)
{
	static const char *const compiling[] = { "[JIT]", "[runtime: tiered", NULL };
	struct tally families = { 0 };
	struct hot_method hot = { 0 };
	int64_t stackless_ns = 0, tiering_ns = 0, all_ns = seen->cpu.total + seen->gc_cpu_ns;
	const char *heaviest;

	tally_for_each(struct tally_entry, entry, &seen->cpu) {
		char *family = family_of(entry->key.stack);

		if (!entry->key.stack)
			amount__add(&stackless_ns, entry->weight);
		else if (!*family && calls_any(entry->key.stack, compiling))
			amount__add(&tiering_ns, entry->weight);
		else if (only_moves_data(entry->key.stack))
			amount__add(&hot.transfer_ns, entry->weight);
		else if (*family)
			tally__note(&families, family, UNKNOWN, entry->key.stack, entry->weight);
		free(family);
	}
	heaviest = tally__top(&families, BY_NAME).name;
	tally_for_each(struct tally_entry, entry, &families)
		if (text__equal(entry->key.name, heaviest))
			tally__note(&hot.samples, NULL, UNKNOWN, entry->key.stack, entry->weight);
	tally__free(&families);
	hot.stack = tally__top(&hot.samples, BY_METHOD).stack;
	hot.share = amount__share(hot.samples.total, all_ns - stackless_ns - tiering_ns);
	/* Samples whose stacks were lost are taken to be like the rest. */
	hot.load = amount__share(amount__scale(hot.samples.total, all_ns - stackless_ns, all_ns),
				 MAX(timeline__ns(&seen->timeline), NS_PER_SEC));
	return hot;
}

void hot_method__free(struct hot_method *hot)
{
	tally__free(&hot->samples);
}

/* And not getting new memory, clearing it, or copying into it. */
static bool is_computing(const struct stack *stack)
{
	static const char *const filling[] = {
		"[runtime: allocation]", "Alloc", "memset", "memcpy", "emmove", "page_fault", NULL,
	};

	return !calls_any(stack, filling);
}

bool hot_method__outweighs(const struct hot_method *hot, const struct observation *seen,
			   const struct tally *allocations)
{
	int64_t pause_ns = amount__known(seen->gc.pause_ns - seen->gc.parts.cpu_wait_ns);
	int64_t computing_ns = 0, its_bytes = 0;
	char *family = family_of(hot->stack);

	tally_for_each(struct tally_entry, entry, &hot->samples)
		amount__add(&computing_ns, is_computing(entry->key.stack) ? entry->weight : 0);
	tally_for_each(struct tally_entry, entry, allocations)
		amount__add(&its_bytes, is_of_family(entry->key.stack, family) ? entry->weight : 0);
	free(family);
	return its_bytes > allocations->total / 2 && computing_ns > hot->samples.total / 2 &&
	       computing_ns / COMPUTING_FACTOR > pause_ns;
}

/* What the runtime allocates for it, such as a stack trace, has the blamed method as its leaf. */
static bool is_allocated_for(const struct tally_key *key, const struct finding *finding,
			     const char *const *marks)
{
	const struct location *here = stack__app_location(key->stack);
	const struct location *blamed = stack__app_location(finding->stack);
	bool is_at_the_line = here && blamed && location__same_line(here, blamed) &&
			      key->stack->frames[0] == stack__app_frame(finding->stack);

	return is_at_the_line || strstr(key->name, marks[0]) || calls_any(key->stack, marks);
}

void finding__explain_load(struct finding *finding, const struct observation *seen,
			   const struct stretch *period, const char *const *marks)
{
	struct hot_method hot = hot_method__find(seen);
	int64_t hot_ns = 0, all_ns = 0, bytes = 0;

	if (seen->usage.rss_bytes > 0)
		finding__number(finding, "cpu", MEASURE_PERMILLE,
				stretch__share(period, FLOW(counters.cpu_ns)));
	tally_for_each(struct tally_entry, entry, &hot.samples)
		amount__add(&hot_ns, calls_any(entry->key.stack, marks) ? entry->weight : 0);
	tally_for_each(struct tally_entry, entry, &seen->cpu)
		amount__add(&all_ns, calls_any(entry->key.stack, marks) ? entry->weight : 0);
	tally_for_each(struct tally_entry, entry, &seen->allocations)
		amount__add(&bytes,
			    is_allocated_for(&entry->key, finding, marks) ? entry->weight : 0);
	if (hot_ns > hot.samples.total / 2)
		finding->explains |= KIND(CPU_HOTSPOT);
	if (all_ns > seen->cpu.total / 2)
		finding->explains |= KIND(CPU_THROTTLED);
	if (bytes > seen->allocations.total / 2)
		finding->explains |= KIND(GC_PRESSURE);
	hot_method__free(&hot);
}

void finding__explain_allocating(struct finding *finding, const struct observation *seen,
				 const struct tally *allocations)
{
	struct hot_method hot = hot_method__find(seen);
	char *family = family_of(finding->stack);

	if (*family &&
	    (is_of_family(hot.stack, family) ||
	     stack__holds(finding->stack, stack__app_frame(hot.stack))) &&
	    !hot_method__outweighs(&hot, seen, allocations))
		finding->explains |= KIND(CPU_HOTSPOT);
	free(family);
	hot_method__free(&hot);
}
