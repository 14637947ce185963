#include "user/analyze/observe/failures.h"

#include "base/text.h"
#include "user/analyze/observe/amounts.h"

#define COLLECTIONS "System.Collections.Generic."
/* On Linux, the HResult of an IOException is the errno. */
#define NO_SPACE_LEFT 28

static bool says(const struct event *event, const char *words)
{
	return event->exception.message && strstr(event->exception.message, words);
}

static bool is_thrown_in(const struct event *event, const char *words)
{
	return event->stack && event->stack->depth && strstr(event->stack->frames[0]->name, words);
}

/* Used by one thread at a time, these never run off their own arrays. */
static bool is_in_a_collections_arrays(const struct stack *stack)
{
	static const char *const collections[] = { "Dictionary<", "HashSet<", "List<", "Queue<" };
	static const char *const members[] = {
		".TryInsert(", ".FindValue(",	    ".Resize(",
		".Add(",       ".AddWithResize(",   ".Enqueue(",
		".Dequeue(",   ".AddIfNotPresent(", ".FindItemIndex("
	};
	size_t at = 0;
	const char *name;

	/* From .NET 9 on, a failed check of bounds throws from managed code. */
	while (stack && at < stack->depth && strstr(stack->frames[at]->name, "ThrowHelpers."))
		at++;
	if (!stack || at == stack->depth ||
	    !text__starts_with(stack->frames[at]->name, COLLECTIONS))
		return false;
	name = stack->frames[at]->name + strlen(COLLECTIONS);
	for (size_t i = 0; i < ARRAY_SIZE(collections); i++)
		for (size_t j = 0; j < ARRAY_SIZE(members); j++)
			if (text__starts_with(name, collections[i]) && strstr(name, members[j]))
				return true;
	return false;
}

/* GRAVITY_COUNT for an ordinary one. */
static enum gravity gravity_of(const struct event *event)
{
	const char *type = event->exception.type;

	/* The last is what Entity Framework says of a DbContext. */
	if (text__equal(type, "System.InvalidOperationException") &&
	    (is_thrown_in(event, "_ConcurrentOperationsNotSupported") ||
	     says(event, "non-concurrent collections") || says(event, "A second operation ")))
		return GRAVE_CONCURRENT_USE;
	if ((text__equal(type, "System.IndexOutOfRangeException") ||
	     text__equal(type, "System.NullReferenceException")) &&
	    is_in_a_collections_arrays(event->stack))
		return GRAVE_BROKEN_COLLECTION;
	if (text__equal(type, "System.TypeInitializationException"))
		return GRAVE_TYPE_INITIALIZER;
	if (text__equal(type, "System.InvalidProgramException"))
		return GRAVE_INVALID_PROGRAM;
	if (text__equal(type, "System.IO.IOException") && event->exception.hresult == NO_SPACE_LEFT)
		return GRAVE_DISK_FULL;
	return GRAVITY_COUNT;
}

int64_t throws__failures(const struct throws_event *throws)
{
	return amount__known(amount__known(throws->count) - amount__known(throws->rethrows));
}

void failures__add(struct failures *failures, const struct event *event)
{
	enum gravity gravity;

	if (event->kind == EVENT_THROWS)
		tally__note(&failures->by_type, event->throws.type, UNKNOWN, NULL,
			    throws__failures(&event->throws));
	if (event->kind != EVENT_EXCEPTION)
		return;
	gravity = gravity_of(event);
	if (gravity == GRAVITY_COUNT || event->exception.rethrow > 0)
		return;
	failures->first_grave[gravity] = failures->first_grave[gravity] ?: event->time;
	tally__note(&failures->grave[gravity], event->exception.type, UNKNOWN, event->stack, 1);
}

void failures__free(struct failures *failures)
{
	tally__free(&failures->by_type);
	for (enum gravity gravity = 0; gravity < GRAVITY_COUNT; gravity++)
		tally__free(&failures->grave[gravity]);
}
