#include "user/analyze/chain_looks.h"

#include <stdio.h>

#include "base/text.h"

#define PART_LIMIT 200000

static struct chain_group group_of(const struct event *event)
{
	const struct request_event *request = &event->request;
	const struct await_event *await = &event->await;
	const struct frame *own = stack__own_frame(event->stack);

	if (event->kind == EVENT_AWAIT)
		return (struct chain_group){
			event,	 &await->wait,	  await->request_method, await->route,
			own,	 await->idle > 0, MAX(await->count, 0),	 UNKNOWN,
			UNKNOWN, UNKNOWN
		};
	return (struct chain_group){
		event, &request->wait,		 request->method ?: "?", request->route, own, false,
		1,     request->client_gone > 0, request->age_ns,	 request->age_ns
	};
}

static uint64_t place_of(const struct chain_group *group, bool is_exact)
{
	const struct stack *stack = group->first->stack;
	uint64_t place = HASH_SEED;

	for (size_t i = 0; stack && i < stack->depth; i++)
		if (is_exact || !group->own || frame__is_own(stack->frames[i]))
			place = hash_bytes(place, &stack->frames[i]->hash, sizeof(uint64_t));
	return place;
}

static int compare_texts(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "");
}

static int compare_likeness(const struct chain_group *a, const struct chain_group *b)
{
	return compare_texts(a->route, b->route)
		       ?: compare_texts(a->request_method, b->request_method)
		       ?: compare_texts(a->wait->text, b->wait->text)
		       ?: COMPARE(a->place, b->place);
}

static int alike_then_oldest(const void *left, const void *right)
{
	const struct chain_group *a = left, *b = right;

	return compare_likeness(a, b) ?: COMPARE(b->oldest_ns, a->oldest_ns);
}

static int rank_of(const struct chain_group *group)
{
	return group->is_idle ? 2 : !group->own && !group->request_method;
}

static int most_telling_first(const void *left, const void *right)
{
	const struct chain_group *a = left, *b = right;

	return COMPARE(rank_of(a), rank_of(b)) ?: COMPARE(b->count, a->count)
		       ?: COMPARE(b->oldest_ns, a->oldest_ns) ?: compare_likeness(a, b);
}

static void merge(struct chain_group *group, const struct chain_group *younger)
{
	total__add(&group->count, younger->count);
	total__add(&group->gone_count, younger->gone_count);
	if (younger->youngest_ns >= 0)
		group->youngest_ns = younger->youngest_ns;
}

static void make_groups(struct chain_look *look)
{
	size_t kept = 0;

	vec_for_each(part, &look->parts)
		vec__push(&look->groups, group_of(*part));
	vec_for_each(group, &look->groups)
		group->place = place_of(group, look->is_exact);
	vec__sort(&look->groups, alike_then_oldest);
	vec_for_each(group, &look->groups) {
		if (kept && !compare_likeness(&look->groups.items[kept - 1], group))
			merge(&look->groups.items[kept - 1], group);
		else
			look->groups.items[kept++] = *group;
	}
	look->groups.count = kept;
	vec__sort(&look->groups, most_telling_first);
}

static void drop_arriving(struct chain_look *look)
{
	vec_for_each(part, &look->arriving)
		event__free(*part);
	look->arriving.count = 0;
}

static void drop_complete(struct chain_look *look)
{
	vec_for_each(part, &look->parts)
		event__free(*part);
	look->parts.count = look->groups.count = 0;
	event__free(look->summary);
	free(look->failure);
	look->failure = NULL;
}

static void complete(struct chain_look *look, const struct event *summary)
{
	drop_complete(look);
	look->summary = event__clone(summary);
	vec_for_each(part, &look->arriving)
		vec__push(&look->parts, *part);
	look->arriving.count = 0;
	make_groups(look);
}

static bool is_failure(uint32_t subject, const struct event *event)
{
	return event->kind == EVENT_LOST &&
	       text__equal(event->lost.what, subject_names[__builtin_ctz(subject)]);
}

static bool concerns(uint32_t subject, const struct event *event)
{
	return event->process &&
	       (event_kind__subjects(event->kind) == subject || is_failure(subject, event));
}

bool chain_look__add(struct chain_look *look, uint32_t subject, const struct event *event)
{
	if (!concerns(subject, event))
		return false;
	look->process = look->process ?: process__ref(event->process);
	if (look->arriving.count && look->arriving.items[0]->time != event->time)
		drop_arriving(look);
	if (event->kind == EVENT_LOST) {
		free(look->failure);
		look->failure = xstrdup(event->lost.reason ?: "it failed");
	} else if (event->kind == EVENT_AWAITS || event->kind == EVENT_REQUESTS) {
		complete(look, event);
		return true;
	} else if (look->arriving.count < PART_LIMIT) {
		vec__push(&look->arriving, event__clone(event));
	}
	return false;
}

struct chain_look chain_look__copy(const struct chain_look *look)
{
	struct chain_look copy = { process__ref(look->process), look->is_exact };

	vec_for_each(part, &look->parts)
		vec__push(&copy.arriving, event__clone(*part));
	if (look->summary)
		complete(&copy, look->summary);
	copy.failure = xstrdup(look->failure);
	return copy;
}

void chain_look__free(struct chain_look *look)
{
	drop_arriving(look);
	drop_complete(look);
	vec__free(&look->arriving);
	vec__free(&look->parts);
	vec__free(&look->groups);
	process__unref(look->process);
	*look = (struct chain_look){ 0 };
}

struct chain_look *chain_looks__find(const struct chain_looks *looks, const struct process *process)
{
	vec_for_each(look, &looks->all)
		if (look->process == process)
			return look;
	return NULL;
}

const struct chain_look *chain_looks__add(struct chain_looks *looks, const struct event *event)
{
	struct chain_look *look;

	if (!concerns(looks->subject, event))
		return NULL;
	look = chain_looks__find(looks, event->process);
	if (!look) {
		vec__push(&looks->all, (struct chain_look){ .is_exact = looks->are_exact });
		look = &looks->all.items[looks->all.count - 1];
	}
	return chain_look__add(look, looks->subject, event) ? look : NULL;
}

void chain_looks__free(struct chain_looks *looks)
{
	vec_for_each(look, &looks->all)
		chain_look__free(look);
	vec__free(&looks->all);
}

char *route__label(char out[ROUTE_LABEL_SIZE], const char *method, const char *route)
{
	snprintf(out, ROUTE_LABEL_SIZE, "%.16s %s", method ?: "?",
		 !route	  ? "(no route)"
		 : *route ? route
			  : "/");
	return out;
}
