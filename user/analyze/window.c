#include "user/analyze/window.h"

#include <uthash.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/vec.h"
#include "user/model/source.h"

#define MALLOC_OVERHEAD 16
#define STANDING_LOSS_LIMIT 16
#define GAP_LIMIT 200 /* of each kind */

#define LOOKS_KEPT 2
#define LOOK_PART_LIMIT (1 << 19)

typedef VEC(struct event *) event_list;

/* A process or the host. Its first event is kept however old it is: a replay needs it. */
struct member {
	uint32_t id; /* 0 for the host */
	struct event *announcement;
	event_list standing_losses;
	event_list look_parts;		 /* of the look that is arriving */
	struct entry *looks[LOOKS_KEPT]; /* newest first */
	uint64_t sequence;
	size_t entries;
	int64_t exited; /* when, or 0 */
	size_t bytes;	/* once it has exited, since only the window then keeps it */
	UT_hash_handle hh;
};

struct entry {
	struct event *event;
	struct member *member;
	uint64_t sequence;
	int64_t arrived;
	size_t bytes;
	event_list parts; /* of an EVENT_HEAP */
	struct entry *prev, *next;
};

/* Events that there was no room for: a second's worth, or more in a long window. */
struct gap {
	int64_t from, to, count;
	struct gap *prev, *next;
};

struct queue {
	struct entry *entries;
	struct gap *gaps;
	size_t bytes;
};

/* A stack or a frame. Its size counts once against the limit, however many events use it. */
struct share {
	const void *object;
	size_t users;
	UT_hash_handle hh;
};

struct window {
	int64_t span_ns, now;
	bool held, has_looks;
	size_t byte_limit, bytes;
	uint64_t sequence;
	struct queue queues[EVENT_KIND_COUNT];
	struct member *members; /* in the order in which they came */
	struct share *shares;
};

struct window *window__new(int64_t span_ns, size_t byte_limit)
{
	struct window *window = xcalloc(1, sizeof(*window));

	window->span_ns = span_ns;
	window->byte_limit = byte_limit;
	return window;
}

/* Adds a user of @object, or takes one away. True if it was the first or the last. */
static bool share(struct window *window, const void *object, size_t size, bool add)
{
	struct share *found;

	HASH_FIND_PTR(window->shares, &object, found);
	if (!found) {
		found = xcalloc(1, sizeof(*found));
		*found = (struct share){ .object = object, .users = 1 };
		HASH_ADD_PTR(window->shares, object, found);
		window->bytes += size + sizeof(*found);
		return true;
	}
	found->users += add ? 1 : -1;
	if (found->users)
		return false;
	HASH_DEL(window->shares, found);
	free(found);
	window->bytes -= size + sizeof(*found);
	return true;
}

static void share_stack(struct window *window, const struct stack *stack, bool add)
{
	if (!stack || !share(window, stack, sizeof(*stack) + stack->depth * sizeof(void *), add))
		return;
	for (size_t i = 0; i < stack->depth; i++)
		share(window, stack->frames[i],
		      sizeof(struct frame) + strlen(stack->frames[i]->name), add);
}

static size_t entry_size(const struct event *event)
{
	size_t size = sizeof(struct entry) + sizeof(*event) + MALLOC_OVERHEAD + MALLOC_OVERHEAD;
	const void *record = event__record(event);

	schema_for_each(field, event__schema(event->kind))
		if ((field->type == FIELD_TEXT || field->type == FIELD_JSON) &&
		    *field__text(field, record))
			size += strlen(*field__text(field, record)) + MALLOC_OVERHEAD;
	return size;
}

static void free_events(event_list *events)
{
	vec_for_each(event, events)
		event__free(*event);
	vec__free(events);
}

static void remove_member(struct window *window, struct member *member)
{
	HASH_DEL(window->members, member);
	window->bytes -= member->bytes;
	free_events(&member->standing_losses);
	free_events(&member->look_parts);
	event__free(member->announcement);
	free(member);
}

static void remove_entry(struct window *window, struct entry *entry)
{
	struct queue *queue = &window->queues[entry->event->kind];

	for (size_t i = 0; i < LOOKS_KEPT; i++)
		if (entry->member->looks[i] == entry)
			entry->member->looks[i] = NULL;
	DL_DELETE(queue->entries, entry);
	queue->bytes -= entry->bytes;
	window->bytes -= entry->bytes;
	share_stack(window, entry->event->stack, false);
	if (!--entry->member->entries && entry->member->exited)
		remove_member(window, entry->member);
	event__free(entry->event);
	free_events(&entry->parts);
	free(entry);
}

/* The looks at a process go when its exit does. */
static void remove_oldest(struct window *window, struct queue *queue)
{
	struct entry *entry = queue->entries;

	for (size_t i = 0; i < LOOKS_KEPT && entry->event->kind == EVENT_EXIT; i++)
		if (entry->member->looks[i])
			remove_entry(window, entry->member->looks[i]);
	remove_entry(window, entry);
}

static void remove_before(struct window *window, int64_t time)
{
	for (struct queue *queue = window->queues; queue < window->queues + EVENT_KIND_COUNT;
	     queue++) {
		bool ages = queue != &window->queues[EVENT_HEAP] || time == INT64_MAX;

		while (ages && queue->entries && queue->entries->arrived < time)
			remove_oldest(window, queue);
		while (queue->gaps && queue->gaps->to < time) {
			struct gap *gap = queue->gaps;

			DL_DELETE(queue->gaps, gap);
			free(gap);
		}
	}
}

void window__free(struct window *window)
{
	if (!window)
		return;
	remove_before(window, INT64_MAX);
	while (window->members)
		remove_member(window, window->members);
	free(window);
}

void window__advance(struct window *window, int64_t now)
{
	if (now <= window->now)
		return;
	now = MIN(now, INT64_MAX - 1);
	if (window->held)
		window->span_ns = now - MAX(window->now - window->span_ns, 0);
	window->now = now;
	remove_before(window, now - window->span_ns);
}

void window__hold(struct window *window)
{
	window->held = true;
}

size_t window__bytes(const struct window *window)
{
	return window->bytes;
}

/* False if there is nothing left to drop. */
static bool drop_one(struct window *window)
{
	struct queue *bulkiest = window->queues;
	struct gap *gap;
	int64_t time;

	for (size_t kind = 1; kind < EVENT_KIND_COUNT; kind++)
		if (window->queues[kind].bytes > bulkiest->bytes)
			bulkiest = &window->queues[kind];
	if (!bulkiest->entries)
		return false;
	time = bulkiest->entries->arrived;
	gap = bulkiest->gaps ? bulkiest->gaps->prev : NULL;
	if (!gap || time - gap->from > MAX(NS_PER_SEC, window->span_ns / GAP_LIMIT)) {
		gap = xcalloc(1, sizeof(*gap));
		gap->from = time;
		DL_APPEND(bulkiest->gaps, gap);
	}
	gap->to = time;
	gap->count++;
	remove_oldest(window, bulkiest);
	return true;
}

static struct member *member_of(struct window *window, const struct event *event)
{
	uint32_t id = event->process ? event->process->id : 0;
	struct member *member;

	HASH_FIND(hh, window->members, &id, sizeof(id), member);
	if (!member) {
		member = xcalloc(1, sizeof(*member));
		member->id = id;
		member->sequence = ++window->sequence;
		HASH_ADD(hh, window->members, id, sizeof(id), member);
	}
	return member;
}

/* A loss with neither a count nor an end, such as "could not trace", stays true. A failed look does
 * not. */
static bool is_standing_loss(const struct event *event)
{
	return event->kind == EVENT_LOST && event->lost.count < 0 && event->lost.duration_ns < 0 &&
	       !text__equal(event->lost.what, HEAP_LOST);
}

static void mark_exited(struct window *window, struct member *member)
{
	member->exited = window->now;
	if (member->bytes || !member->announcement)
		return;
	member->bytes = sizeof(*member) + sizeof(struct process) + entry_size(member->announcement);
	vec_for_each(loss, &member->standing_losses)
		member->bytes += entry_size(*loss);
	window->bytes += member->bytes;
}

static bool is_part_of_look(const struct window *window, const struct event *event)
{
	if (event->kind == EVENT_MEMORY)
		return window->has_looks;
	return event_kind__is_of_heap(event->kind) && event->kind != EVENT_HEAP;
}

/* Assemblies that are loaded once would be a third of a look, and tell nothing of a leak. */
static void add_part(struct member *member, const struct event *event)
{
	if (event->kind == EVENT_MEMORY)
		free_events(&member->look_parts);
	if (member->look_parts.count < LOOK_PART_LIMIT &&
	    (event->kind != EVENT_HEAP_ASSEMBLY || event->heap_assembly.count > 1))
		vec__push(&member->look_parts, event__clone(event));
}

static void complete_look(struct window *window, struct entry *entry)
{
	struct member *member = entry->member;

	entry->parts = member->look_parts;
	member->look_parts = (event_list){ 0 };
	vec_for_each(part, &entry->parts)
		entry->bytes += entry_size(*part);
	if (member->looks[LOOKS_KEPT - 1])
		remove_entry(window, member->looks[LOOKS_KEPT - 1]);
	for (size_t i = LOOKS_KEPT - 1; i; i--)
		member->looks[i] = member->looks[i - 1];
	member->looks[0] = entry;
}

static void enqueue(struct window *window, struct member *member, const struct event *event)
{
	struct queue *queue = &window->queues[event->kind];
	struct entry *entry = xcalloc(1, sizeof(*entry));

	*entry = (struct entry){ event__clone(event), member, ++window->sequence, window->now,
				 entry_size(event) };
	member->entries++;
	if (event->kind == EVENT_HEAP)
		complete_look(window, entry);
	DL_APPEND(queue->entries, entry);
	queue->bytes += entry->bytes;
	window->bytes += entry->bytes;
	share_stack(window, event->stack, true);
	if (event->kind == EVENT_EXIT && member->id)
		mark_exited(window, member);
	while (window->bytes > window->byte_limit && drop_one(window))
		;
}

void window__add(struct window *window, const struct event *event)
{
	struct member *member;

	window__advance(window, event__end(event));
	member = member_of(window, event);
	if (event->kind == EVENT_HOST)
		window->has_looks = MAX(event->host.subjects, 0) & SUBJECT_HEAP;
	if (event->kind == EVENT_HOST || event->kind == EVENT_PROCESS) {
		int64_t first = member->announcement ? member->announcement->time : event->time;

		event__free(member->announcement);
		member->announcement = event__clone(event);
		member->announcement->time = first;
	} else if (is_standing_loss(event) && member->standing_losses.count < STANDING_LOSS_LIMIT) {
		vec__push(&member->standing_losses, event__clone(event));
	} else if (is_part_of_look(window, event)) {
		add_part(member, event);
	} else {
		enqueue(window, member, event);
	}
}

static void send_from(const struct event_sink *sink, struct event event, int64_t start)
{
	event.time = MAX(event.time, start);
	event_sink__send(sink, &event);
}

/* Announces the members from @member on that came before @sequence. Returns the next one. */
static const struct member *announce(const struct member *member, uint64_t sequence, int64_t start,
				     const struct event_sink *sink)
{
	for (; member && member->sequence < sequence; member = member->hh.next) {
		if (!member->announcement || (member->exited && member->exited < start))
			continue;
		send_from(sink, *member->announcement, start);
		vec_for_each(loss, &member->standing_losses)
			send_from(sink, **loss, start);
	}
	return member;
}

static void send_gaps(const struct queue *queue, enum event_kind kind, int64_t start,
		      const struct event_sink *sink)
{
	struct event loss = event__make(EVENT_LOST, start, NULL);
	const struct gap *gap;

	loss.lost.what = event__schema(kind)->name;
	loss.lost.reason = "the oldest were dropped to stay within the memory limit";
	loss.lost.count = 0;
	DL_FOREACH(queue->gaps, gap) {
		if (gap->to < start)
			continue;
		if (!loss.lost.count)
			loss.time = MAX(gap->from, start);
		loss.lost.count += gap->count;
		loss.lost.duration_ns = gap->to - loss.time;
	}
	if (loss.lost.count)
		event_sink__send(sink, &loss);
}

static const struct entry *take_earliest(const struct entry *heads[EVENT_KIND_COUNT])
{
	const struct entry *entry = NULL;

	for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (heads[kind] && (!entry || heads[kind]->sequence < entry->sequence))
			entry = heads[kind];
	if (entry)
		heads[entry->event->kind] = entry->next;
	return entry;
}

void window__replay_last(const struct window *window, int64_t span_ns,
			 const struct event_sink *sink)
{
	int64_t start = window->now - MIN(span_ns, window->span_ns);
	const struct entry *heads[EVENT_KIND_COUNT], *entry;
	const struct member *member = window->members;

	if (!member)
		return;
	member = announce(member, member->sequence + 1, start, sink);
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		send_gaps(&window->queues[kind], kind, start, sink);
		heads[kind] = window->queues[kind].entries;
		while (heads[kind] && heads[kind]->arrived < start)
			heads[kind] = heads[kind]->next;
	}
	if (span_ns >= window->span_ns)
		heads[EVENT_HEAP] = window->queues[EVENT_HEAP].entries;
	while ((entry = take_earliest(heads))) {
		member = announce(member, entry->sequence, start, sink);
		vec_for_each(part, &entry->parts)
			event_sink__send(sink, *part);
		event_sink__send(sink, entry->event);
	}
	announce(member, UINT64_MAX, start, sink);
}

void window__replay(const struct window *window, const struct event_sink *sink)
{
	window__replay_last(window, window->span_ns, sink);
}
