#include "user/analyze/observe/parked.h"

#include "base/text.h"
#include "user/analyze/observe/amounts.h"

#define PLACE_LIMIT 256

static void release_place(struct tally_entry *entry)
{
	event__free(container_of(entry, struct parked_place, entry)->example);
}

static const struct tally_layout layout = { .entry_size = sizeof(struct parked_place),
					    .release = release_place };

static void set_example(struct parked_place *place, const struct event *event)
{
	struct event *example = event__clone(event);
	bool is_request = event->kind == EVENT_REQUEST;

	event__free(place->example);
	place->example = example;
	place->wait = is_request ? &example->request.wait : &example->await.wait;
	place->request_method =
		is_request ? example->request.method ?: "?" : example->await.request_method;
	place->route = is_request ? example->request.route : example->await.route;
}

static void add_group(struct tally *places, const struct tally *before,
		      const struct chain_group *group, int64_t time)
{
	char route[ROUTE_LABEL_SIZE];
	struct tally_key key = { .name = group->wait->text,
				 .detail = route__label(route, group->request_method, group->route),
				 .id = (int64_t)group->place };
	const struct parked_place *earlier = tally__find(before, key);
	struct parked_place *place = tally__add(places, key, amount__known(group->count));

	place->count = earlier ? MIN(earlier->count, SIGHTINGS_KEPT - 1) : 0;
	if (earlier)
		memcpy(place->sightings, earlier->sightings + earlier->count - place->count,
		       place->count * sizeof(struct sighting));
	place->sightings[place->count++] = (struct sighting){ time, amount__known(group->count),
							      amount__known(group->gone_count),
							      amount__known(group->oldest_ns) };
	set_example(place, group->first);
}

/* The frames of one method differ in which await they are at. */
static bool is_in_method(const struct stack *stack, const struct frame *method)
{
	size_t length = strcspn(method->name, " (");

	for (size_t i = 0; stack && i < stack->depth; i++)
		if (!strncmp(stack->frames[i]->name, method->name, length) &&
		    strchr(" (", stack->frames[i]->name[length]))
			return true;
	return false;
}

const struct parked_place *parked__find_holders(const struct parked *parked,
						const struct parked_place *place)
{
	const struct frame *method = stack__own_frame(place->example->stack);

	tally_for_each(struct parked_place, other, &parked->places)
		if (method && !text__equal(other->wait->text, place->wait->text) &&
		    is_in_method(other->example->stack, method))
			return other;
	return NULL;
}

void parked__add(struct parked *parked, uint32_t subject, const struct event *event)
{
	struct tally places = { layout };

	if (!chain_look__add(&parked->arriving, subject, event))
		return;
	parked->looks++;
	parked->looked_at = MAX(event->time, 0);
	parked->look_ns = amount__known(event->chains.duration_ns);
	vec_for_each(group, &parked->arriving.groups)
		if (!group->is_idle && places.entries.count < PLACE_LIMIT)
			add_group(&places, &parked->places, group, parked->looked_at);
	parked__free(parked);
	parked->places = places;
	tally_for_each(struct parked_place, place, &parked->places)
		place->sightings[place->count - 1].has_holders =
			place->wait->kind == AWAIT_SEMAPHORE && parked__find_holders(parked, place);
}

void parked__free(struct parked *parked)
{
	chain_look__free(&parked->arriving);
	tally__free(&parked->places);
}
