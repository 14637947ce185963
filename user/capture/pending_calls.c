#include "user/capture/pending_calls.h"

#include <string.h>

#define PENDING_LIMIT 4096
#define LOOSE_END_LIMIT 4096
#define LOOKALIKE_LIMIT 64
#define PAST_LIMIT 64
/* The fields of a task, and its result, lie between the start of a box and its state machine. */
#define BOX_HEADER_LIMIT 1024
#define STATE_RUNNING UINT32_MAX

struct pending_call {
	int64_t began_ns;
	pid_t tid;
	uint64_t on_stack;	      /* until its first run returns */
	uint64_t object, object_size; /* if it is no struct */
	bool is_on_heap; /* and known to be where it is for as long as @gc_epoch lasts */
	uint64_t gc_epoch;
	uint64_t at_start[MACHINE_WORDS], at_suspension[MACHINE_WORDS];
};

struct loose_end {
	struct machine_sight machine;
	size_t box_word; /* which of its words is the builder's task; MACHINE_WORDS if none is */
	bool threw;
};

#define remove_at(vec, at)                                                                         \
	do {                                                                                       \
		free((vec)->items[at]);                                                            \
		memmove(&(vec)->items[at], &(vec)->items[(at) + 1],                                \
			(--(vec)->count - (at)) * sizeof(void *));                                 \
	} while (0)

/* A boxed machine refers to its own box, which is the nearest object below it. */
static size_t find_box_word(const struct machine_sight *machine)
{
	uint64_t nearest = BOX_HEADER_LIMIT;
	size_t found = MACHINE_WORDS;

	for (size_t i = 0; i < MACHINE_WORDS; i++) {
		uint64_t below = machine->address - machine->words[i];

		if (below && below < nearest) {
			nearest = below;
			found = i;
		}
	}
	return found;
}

static bool has_address(const struct pending_call *call, const struct loose_end *end)
{
	if (!call->is_on_heap || call->gc_epoch != end->machine.gc_epoch)
		return false;
	if (call->object)
		return call->object == end->machine.address;
	return end->box_word < MACHINE_WORDS &&
	       call->at_suspension[end->box_word] == end->machine.words[end->box_word];
}

static bool may_be_reference(uint64_t word)
{
	return word % sizeof(uint64_t) == 0 && word > UINT32_MAX && word < 1ULL << 47;
}

/*
 * How many arguments of @call are in @words, or -1 if one is not. Locals start as zero, so any
 * other number is an argument. They lie before the builder, which @end shows.
 */
static int count_arguments(const struct pending_call *call, const struct loose_end *end,
			   const uint64_t *words)
{
	size_t size = call->object ? MIN(call->object_size / sizeof(uint64_t), MACHINE_WORDS)
				   : end->box_word;
	int count = 0;

	for (size_t i = 0; i < size; i++) {
		for (int shift = 0; shift < 64 && !may_be_reference(call->at_start[i]);
		     shift += 32) {
			uint32_t argument = call->at_start[i] >> shift;

			if (!argument || argument == STATE_RUNNING)
				continue;
			if (argument != (uint32_t)(words[i] >> shift))
				return -1;
			count++;
		}
	}
	return count;
}

static bool has_arguments(const struct pending_call *call, const struct loose_end *end)
{
	return count_arguments(call, end, end->machine.words) >= 0;
}

static void retire(struct pending_calls *pending, size_t at)
{
	if (pending->past.count == PAST_LIMIT)
		remove_at(&pending->past, 0);
	vec__push(&pending->past, pending->calls.items[at]);
	pending->calls.items[at] = NULL;
	remove_at(&pending->calls, at);
}

static void finish(struct pending_calls *pending, size_t at, const struct loose_end *end,
		   bool guessed)
{
	const struct pending_call *call = pending->calls.items[at];

	pending->ended(pending->context, &(struct task_end){ call->began_ns, end->machine.ns,
							     call->tid, end->threw, guessed });
	pending->has_followed_one |= call->is_on_heap && !guessed;
	retire(pending, at);
}

/* One more than its index, or 0. */
static size_t find_on_stack(const struct pending_calls *pending, uint64_t address)
{
	size_t after = pending->calls.count;

	while (after && pending->calls.items[after - 1]->on_stack != address)
		after--;
	return address ? after : 0;
}

void pending_calls__begin(struct pending_calls *pending, const struct machine_sight *machine,
			  size_t object_size)
{
	struct pending_call *call = xcalloc(1, sizeof(*call));
	size_t earlier = find_on_stack(pending, machine->address);

	/* It was not seen to return. */
	if (earlier)
		pending->calls.items[earlier - 1]->on_stack = 0;
	if (pending->calls.count == PENDING_LIMIT) {
		remove_at(&pending->calls, 0);
		pending->given_up++;
	}
	call->began_ns = machine->ns;
	call->tid = machine->tid;
	*(object_size ? &call->object : &call->on_stack) = machine->address;
	call->object_size = object_size;
	call->is_on_heap = object_size;
	call->gc_epoch = machine->gc_epoch;
	memcpy(call->at_start, machine->words, sizeof(call->at_start));
	vec__push(&pending->calls, call);
}

void pending_calls__suspend(struct pending_calls *pending, const struct machine_sight *machine)
{
	size_t after = find_on_stack(pending, machine->address);
	struct pending_call *call = after ? pending->calls.items[after - 1] : NULL;

	if (!call)
		return;
	call->on_stack = 0;
	call->is_on_heap = true;
	call->gc_epoch = machine->gc_epoch;
	memcpy(call->at_suspension, machine->words, sizeof(call->at_suspension));
	/* Another thread can take it to its end before this one has returned. */
	for (size_t i = pending->loose_ends.count; i--;) {
		const struct loose_end *end = pending->loose_ends.items[i];

		if (end->machine.ns < call->began_ns)
			return;
		if (has_address(call, end)) {
			finish(pending, after - 1, end, false);
			remove_at(&pending->loose_ends, i);
			return;
		}
	}
}

static bool may_have_ended(const struct pending_call *call, const struct loose_end *end)
{
	return call->began_ns <= end->machine.ns &&
	       !(call->is_on_heap && call->gc_epoch == end->machine.gc_epoch) &&
	       has_arguments(call, end);
}

static bool has_own_arguments(const struct pending_calls *pending, const struct pending_call *call,
			      const struct loose_end *end)
{
	vec_for_each(other, &pending->calls)
		if (*other != call && count_arguments(call, end, (*other)->at_start) >= 0)
			return false;
	vec_for_each(other, &pending->past)
		if (count_arguments(call, end, (*other)->at_start) >= 0)
			return false;
	return count_arguments(call, end, end->machine.words) > 0;
}

/*
 * A call from before the watch began has no start here. If it took that of a like call, that one
 * would take the next, and so on for good. An unexplained end shows that there are such calls, and
 * one that was followed by its address, without any of those, that there are probably none.
 */
static bool is_plausible(const struct pending_calls *pending, const struct pending_call *call,
			 const struct loose_end *end)
{
	vec_for_each(other, &pending->lookalikes)
		if (has_arguments(call, *other))
			return false;
	return pending->has_followed_one || has_own_arguments(pending, call, end);
}

static void settle_oldest(struct pending_calls *pending)
{
	const struct loose_end *end = pending->loose_ends.items[0];
	size_t fitting = 0, last = 0;

	for (size_t i = 0; i < pending->calls.count; i++) {
		if (may_have_ended(pending->calls.items[i], end)) {
			fitting++;
			last = i;
		}
	}
	if (fitting == 1 && is_plausible(pending, pending->calls.items[last], end)) {
		finish(pending, last, end, true);
	} else {
		for (size_t i = fitting ? last + 1 : 0; i--;)
			if (may_have_ended(pending->calls.items[i], end))
				retire(pending, i);
		pending->given_up += (int64_t)fitting;
		if (pending->lookalikes.count == LOOKALIKE_LIMIT)
			remove_at(&pending->lookalikes, 0);
		vec__push(&pending->lookalikes,
			  memcpy(xcalloc(1, sizeof(*end)), end, sizeof(*end)));
	}
	remove_at(&pending->loose_ends, 0);
}

void pending_calls__end(struct pending_calls *pending, const struct machine_sight *machine,
			bool threw)
{
	const struct loose_end end = { *machine, find_box_word(machine), threw };

	for (size_t i = pending->calls.count; i--;) {
		const struct pending_call *call = pending->calls.items[i];

		if ((call->on_stack && call->on_stack == machine->address) ||
		    has_address(call, &end)) {
			finish(pending, i, &end, false);
			return;
		}
	}
	if (pending->loose_ends.count == LOOSE_END_LIMIT)
		settle_oldest(pending);
	vec__push(&pending->loose_ends, memcpy(xcalloc(1, sizeof(end)), &end, sizeof(end)));
}

void pending_calls__settle(struct pending_calls *pending, int64_t until_ns)
{
	while (pending->loose_ends.count && pending->loose_ends.items[0]->machine.ns <= until_ns)
		settle_oldest(pending);
}

void pending_calls__free(struct pending_calls *pending)
{
	vec_for_each(call, &pending->calls)
		free(*call);
	vec_for_each(end, &pending->loose_ends)
		free(*end);
	vec_for_each(end, &pending->lookalikes)
		free(*end);
	vec_for_each(call, &pending->past)
		free(*call);
	vec__free(&pending->calls);
	vec__free(&pending->past);
	vec__free(&pending->loose_ends);
	vec__free(&pending->lookalikes);
}
