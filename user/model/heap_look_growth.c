/*
 * What grew between two looks. Objects change their dominator when anything else comes to refer to
 * them, so bytes that left one path and turned up on another have moved, and have not grown.
 */
#include <math.h>

#include "base/text.h"
#include "user/model/heap_look.h"
#include "user/model/tally.h"

/* Of a path, by how likely a change on it is to be a move. */
enum standing {
	STEADY,	 /* it is in both looks */
	PASSING, /* in only one */
	SHARED,	 /* under the shared root or a stack */
	STANDING_COUNT,
};

/* What the objects of one label gained and lost on all paths. */
struct balance {
	struct tally_entry entry;
	double gained[STANDING_COUNT], lost[STANDING_COUNT];
	double moved_in[STANDING_COUNT], moved_out[STANDING_COUNT];
};

struct change {
	const struct heap_node_event *node;
	size_t parent;
	double bytes; /* of its own objects at first, and in the end with all below it */
	bool is_in_both, is_shared;
	struct balance *balance;
};

/* Those of the later look's nodes go by their ids. Those of the paths that have gone follow. */
typedef VEC(struct change) change_list;

static uint64_t hash_step(const struct heap_node_event *node, int64_t parent)
{
	return set__hash(node->label, strlen(node->label)) ^ set__hash_word(parent);
}

static const struct heap_node_event *find_twin(const struct set *nodes,
					       const struct heap_node_event *node, int64_t parent)
{
	const struct heap_node_event *twin;

	set_for_each_match(twin, nodes, hash_step(node, parent))
		if (twin->parent == parent && text__equal(twin->label, node->label) &&
		    text__equal(twin->field, node->field) && text__equal(twin->type, node->type))
			return twin;
	return NULL;
}

static size_t add_path(change_list *changes, const struct heap_node_event *node, size_t parent)
{
	bool is_shared = parent ? changes->items[parent].is_shared
				: text__equal(node->label, HEAP_SHARED_ROOT) ||
					  text__starts_with(node->label, HEAP_STACK_ROOT);

	vec__push(changes, (struct change){ node, parent, .is_shared = is_shared });
	return changes->count - 1;
}

static void add_retained(change_list *changes, size_t id, double bytes)
{
	changes->items[id].bytes += bytes;
	changes->items[changes->items[id].parent].bytes -= bytes;
}

static change_list list_changes(const struct heap_look *after, const struct heap_look *before)
{
	size_t *ids = xcalloc(before->nodes.count + 1, sizeof(*ids));
	change_list changes = { 0 };
	struct set later = { 0 };

	vec__push(&changes, (struct change){ 0 });
	vec_for_each(event, &after->nodes) {
		struct heap_node_event *node = &(*event)->heap_node;

		set__add(&later, hash_step(node, node->parent), node);
		add_retained(&changes, add_path(&changes, node, node->parent),
			     (double)node->retained_bytes);
	}
	vec_for_each(event, &before->nodes) {
		const struct heap_node_event *node = &(*event)->heap_node;
		const struct heap_node_event *twin =
			find_twin(&later, node, (int64_t)ids[node->parent]);

		ids[node->id] =
			twin ? (size_t)twin->id : add_path(&changes, node, ids[node->parent]);
		changes.items[ids[node->id]].is_in_both = twin;
		add_retained(&changes, ids[node->id], -(double)node->retained_bytes);
	}
	set__free(&later);
	free(ids);
	return changes;
}

static enum standing standing_of(const struct change *change)
{
	if (change->is_shared)
		return SHARED;
	return change->is_in_both ? STEADY : PASSING;
}

/* A steady path is taken at its word, unless the other end is shared. */
static void match_moves(struct balance *balance)
{
	static const struct {
		enum standing from, to;
	} moves[] = {
		{ SHARED, SHARED },   { SHARED, PASSING }, { PASSING, SHARED },
		{ PASSING, PASSING }, { SHARED, STEADY },  { STEADY, SHARED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		enum standing from = moves[i].from, to = moves[i].to;
		double bytes = MIN(balance->lost[from] - balance->moved_out[from],
				   balance->gained[to] - balance->moved_in[to]);

		balance->moved_out[from] += bytes;
		balance->moved_in[to] += bytes;
	}
}

static void leave_out_moves(change_list *changes)
{
	struct tally balances = { { SIZE_MAX, .entry_size = sizeof(struct balance) } };
	struct change *const first = changes->items + 1, *const end =
								 changes->items + changes->count;

	for (struct change *change = first; change < end; change++) {
		struct tally_key key = { .name = change->node->label,
					 .detail = change->node->type };

		change->balance = tally__add(&balances, key, 0);
		change->balance->gained[standing_of(change)] += MAX(change->bytes, 0);
		change->balance->lost[standing_of(change)] += MAX(-change->bytes, 0);
	}
	tally_for_each(struct balance, balance, &balances)
		match_moves(balance);
	for (struct change *change = first; change < end; change++) {
		const struct balance *balance = change->balance;
		enum standing standing = standing_of(change);

		if (change->bytes > 0)
			change->bytes *=
				1 - balance->moved_in[standing] / balance->gained[standing];
		else if (change->bytes < 0)
			change->bytes *= 1 - balance->moved_out[standing] / balance->lost[standing];
	}
	tally__free(&balances);
}

int64_t *heap_look__node_growth(const struct heap_look *after, const struct heap_look *before)
{
	const double most = (double)(INT64_MAX / 4); /* only a damaged recording comes near */
	int64_t *growth = xcalloc(after->nodes.count + 1, sizeof(*growth));
	change_list changes = list_changes(after, before);

	leave_out_moves(&changes);
	for (size_t id = changes.count - 1; id; id--) {
		const struct change *change = &changes.items[id];

		changes.items[change->parent].bytes += change->bytes;
		if (id <= after->nodes.count)
			growth[id - 1] = llround(MAX(MIN(change->bytes, most), -most));
	}
	vec__free(&changes);
	return growth;
}
