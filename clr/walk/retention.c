#include "clr/walk/retention.h"

#include "base/globs.h"
#include "base/text.h"
#include "clr/walk/dominators.h"

/* Past these, an object counts towards the node that holds it. */
#define STEP_LIMIT (1u << 17)
#define DEPTH_LIMIT 32
/* A long way in is shown by its two ends. */
#define WAY_HEAD 2
#define WAY_TAIL 3
#define WAY_SIZE 4096
#define NO_FIELD UINT32_MAX

/* All that decides where an object goes. Millions share one, so each is worked out once. */
struct step_key {
	uint32_t parent;
	uint32_t holder_kind, field_word;
	uint32_t kind, callback_kind;
};

struct step {
	struct step_key key;
	uint32_t node;
	bool counts; /* it is one of the node's objects, and not a part of one */
};

static inline struct object_kind *kind_at(const struct retention *tree, uint32_t index)
{
	struct object_kinds *kinds = &tree->walk->kinds;
	struct object_kind *kind = index == NO_OBJECT ? NULL : kinds->all.items[index];

	return !kind || kind->name ? kind : object_kinds__describe(kinds, kind);
}

/* NULL for a root. */
static inline struct object_kind *kind_of(const struct retention *tree, uint32_t object)
{
	const struct heap_graph *graph = &tree->walk->graph;

	return object < graph->first_root ? kind_at(tree, graph->objects.items[object].kind) : NULL;
}

static uint32_t index_of(const struct object_kind *kind)
{
	return kind ? kind->index : NO_OBJECT;
}

static uint32_t field_word(const struct retention *tree, uint32_t holder, uint32_t object)
{
	const struct heap_graph *graph = &tree->walk->graph;
	const struct object_kind *kind = kind_of(tree, holder);

	if (!kind || clr_type__is_array(kind->type))
		return NO_FIELD;
	heap_graph_for_each_edge(edge, graph, holder)
		if (graph->edges.items[edge] == object)
			return graph->edge_words.items[edge];
	return NO_FIELD;
}

static const char *field_name(const struct retention *tree, const struct object_kind *holder,
			      uint32_t word)
{
	if (word == NO_FIELD || word == FAR_FIELD)
		return NULL;
	if (word == DEPENDENT_EDGE)
		return "{dependent handle}";
	return object_kinds__field(&tree->walk->kinds, holder, word * sizeof(uint64_t));
}

/* The first delegate that a timer refers to is its callback. */
static struct object_kind *callback_of(const struct retention *tree, uint32_t object)
{
	const struct heap_graph *graph = &tree->walk->graph;

	heap_graph_for_each_edge(edge, graph, object) {
		struct object_kind *kind = kind_of(tree, graph->edges.items[edge]);

		if (kind && kind->code)
			return kind;
	}
	return NULL;
}

static const char *label_of(const struct retention *tree, const struct object_kind *kind,
			    const struct object_kind *callback)
{
	const char *method = callback ? callback->method : kind->method;

	if (!method)
		return kind->short_name;
	return object_kinds__intern(&tree->walk->kinds,
				    xasprintf("%s (%s)", kind->short_name, method));
}

static bool is_wanted(const struct retention *tree, const struct object_kind *kind)
{
	return tree->only_type && kind &&
	       (globs__match(tree->only_type, kind->name) ||
		globs__match(tree->only_type, kind->short_name));
}

static const char *type_of(const struct retention_node *node)
{
	return node->kind ? node->kind->name : NULL;
}

/* Text is interned, so addresses tell it apart. */
static uint32_t child_of(struct retention *tree, struct retention_node like)
{
	const void *key[] = { like.field, like.label, type_of(&like) };
	uint64_t hash = set__hash(key, sizeof(key)) ^ set__hash_word(like.parent);
	const uint32_t *known;
	uint32_t *id;

	set_for_each_match(known, &tree->children, hash) {
		const struct retention_node *node = tree->nodes.items[*known];

		if (node->parent == like.parent && node->field == like.field &&
		    node->label == like.label && type_of(node) == type_of(&like))
			return *known;
	}
	like.depth = tree->nodes.count ? tree->nodes.items[like.parent]->depth + 1 : 0;
	like.example = NO_OBJECT;
	like.is_wanted = is_wanted(tree, like.kind);
	id = xcalloc(1, sizeof(*id));
	*id = tree->nodes.count;
	set__add(&tree->children, hash, id);
	vec__push(&tree->nodes, memcpy(xcalloc(1, sizeof(like)), &like, sizeof(like)));
	return *id;
}

static bool holds_element(const char *field)
{
	static const char *const names[] = { "key", "value", "item", "target" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(field + (*field == '_'), names[i]))
			return true;
	return false;
}

/* Whether a collection, or one of its parts, has @kind in @field for its own use. */
static bool is_inside(const struct object_kind *kind, const char *field)
{
	return kind->role == ROLE_PART ||
	       (field && !holds_element(field) &&
		(clr_type__is_array(kind->type) || (kind->role == ROLE_COLLECTION && !kind->code)));
}

/* A list or a tree repeats a step, and its objects then go beside the first of them. */
static void fold_chain(const struct retention *tree, struct retention_node *like)
{
	for (uint32_t id = like->parent; id; id = tree->nodes.items[id]->parent) {
		const struct retention_node *above = tree->nodes.items[id];

		if (type_of(above) == like->kind->name &&
		    (id == like->parent || (like->field && above->field == like->field))) {
			like->parent = above->parent;
			like->field = above->field;
			return;
		}
	}
}

static struct step work_out(struct retention *tree, struct step_key key)
{
	const struct retention_node *parent = tree->nodes.items[key.parent];
	struct object_kind *kind = kind_at(tree, key.kind),
			   *holder = kind_at(tree, key.holder_kind);
	struct retention_node like = {
		.parent = key.parent,
		.field = field_name(tree, holder, key.field_word),
		.label = label_of(tree, kind, kind_at(tree, key.callback_kind)),
		.kind = kind,
	};

	if (parent->is_wanted || parent->depth == DEPTH_LIMIT)
		return (struct step){ key, key.parent, type_of(parent) == kind->name };
	if (key.parent == tree->shared_root)
		like.field = holder ? holder->short_name : NULL;
	if (parent->kind && parent->kind->role == ROLE_COLLECTION) {
		if (is_inside(kind, like.field) && !is_wanted(tree, kind))
			return (struct step){ key, key.parent, false };
		like.field = NULL;
	}
	fold_chain(tree, &like);
	return (struct step){ key, child_of(tree, like), true };
}

static struct step take_step(struct retention *tree, struct step_key key)
{
	uint64_t hash = set__hash(&key, sizeof(key));
	struct step *step;

	set_for_each_match(step, &tree->steps, hash)
		if (!memcmp(&step->key, &key, sizeof(key)))
			return *step;
	if (tree->steps.count == STEP_LIMIT)
		return (struct step){ key, key.parent, false };
	step = xcalloc(1, sizeof(*step));
	*step = work_out(tree, key);
	set__add(&tree->steps, hash, step);
	return *step;
}

/*
 * The runtime keeps two doubly linked lists of timers for each CPU, and one timer that the app
 * holds makes all of its list shared. By their dominators, timers alike would be strewn over
 * several paths.
 */
static bool is_queued_timer(const struct retention *tree, uint32_t object)
{
	const struct object_kind *referrer;

	if (kind_of(tree, object)->role != ROLE_TIMER)
		return false;
	referrer = kind_of(tree, tree->referrers[object]);
	return referrer && (referrer->role == ROLE_TIMER || referrer->role == ROLE_TIMER_QUEUE);
}

/*
 * Shared objects go by their type alone, since the shortest way to one can differ from one look to
 * the next. Only where the type says nothing of its use does the referrer's count too.
 */
static struct step_key key_of(const struct retention *tree, const uint32_t *nodes, uint32_t object)
{
	uint32_t dominator = tree->walk->dominators[object];
	const struct object_kind *kind = kind_of(tree, object);
	struct step_key key = { tree->shared_root, NO_OBJECT, NO_FIELD, kind->index, NO_OBJECT };

	if (kind->role == ROLE_CALLBACK || kind->role == ROLE_TIMER)
		key.callback_kind = index_of(callback_of(tree, object));
	if (is_queued_timer(tree, object)) {
		key.parent = tree->timer_root;
	} else if (dominator != SEVERAL_ROOTS) {
		key.parent = nodes[dominator];
		key.holder_kind = index_of(kind_of(tree, dominator));
		key.field_word = field_word(tree, dominator, object);
	} else if (kind->type->component_size || kind->role == ROLE_COLLECTION) {
		key.holder_kind = index_of(kind_of(tree, tree->referrers[object]));
	}
	return key;
}

/* Breadth first and tier by tier, so that each object comes after its dominator. */
static uint32_t order_objects(const struct retention *tree, uint32_t *order)
{
	const struct heap_graph *graph = &tree->walk->graph;
	const struct heap_root *roots = tree->walk->roots.all.items;
	uint32_t count = 0, done = 0, total = heap_graph__count(graph) - graph->first_root;

	memset(tree->referrers, 0xff, heap_graph__count(graph) * sizeof(uint32_t));
	for (uint32_t root = 0; root < total; root++) {
		order[count++] = graph->first_root + root;
		if (root + 1 < total && roots[root + 1].tier == roots[root].tier)
			continue;
		for (; done < count; done++) {
			heap_graph_for_each_edge(edge, graph, order[done]) {
				uint32_t object = graph->edges.items[edge];

				if (object == NO_OBJECT || tree->referrers[object] != NO_OBJECT)
					continue;
				tree->referrers[object] = order[done];
				order[count++] = object;
			}
		}
	}
	return count;
}

static void place_objects(struct retention *tree, const uint32_t *order, uint32_t count,
			  uint32_t *nodes)
{
	const struct heap_graph *graph = &tree->walk->graph;
	struct step step = { { .kind = NO_OBJECT } };

	for (const uint32_t *object = order; object < order + count; object++) {
		const struct graph_object *found = &graph->objects.items[*object];
		struct retention_node *node;
		struct step_key key;

		if (*object >= graph->first_root) {
			const char *name = tree->walk->roots.all.items[found->kind].name;

			nodes[*object] = child_of(tree, (struct retention_node){ .label = name });
			continue;
		}
		key = key_of(tree, nodes, *object);
		if (memcmp(&key, &step.key, sizeof(key)) != 0)
			step = take_step(tree, key);
		nodes[*object] = step.node;
		node = tree->nodes.items[step.node];
		node->count += step.counts;
		if (!tree->only_type || node->is_wanted)
			node->retained_bytes += found->words * sizeof(uint64_t);
	}
}

/* A weighted majority vote among the types of their referrers. */
static void vote(const struct retention *tree, struct retention_node *node, uint32_t object,
		 uint64_t weight)
{
	if (node->example_lead && kind_of(tree, tree->referrers[node->example]) ==
					  kind_of(tree, tree->referrers[object])) {
		node->example_lead += weight;
	} else if (weight < node->example_lead) {
		node->example_lead -= weight;
	} else {
		node->example = object;
		node->example_lead = weight - node->example_lead;
	}
}

static void choose_examples(const struct retention *tree, const uint32_t *order, uint32_t count,
			    const uint32_t *nodes)
{
	struct heap_graph *graph = &tree->walk->graph;
	uint32_t *retained_words = heap_graph__new_column(graph);

	while (count--) {
		uint32_t object = order[count], dominator = tree->walk->dominators[object];

		retained_words[object] += graph->objects.items[object].words;
		if (dominator != SEVERAL_ROOTS)
			retained_words[dominator] += retained_words[object];
		else if (object < graph->first_root && !is_queued_timer(tree, object))
			vote(tree, tree->nodes.items[nodes[object]], object,
			     retained_words[object]);
	}
	free(retained_words);
}

void retention__build(struct retention *tree, struct heap_walk *walk, const char *only_type,
		      const char *shared_label)
{
	struct heap_graph *graph = &walk->graph;
	uint32_t *order = heap_graph__new_column(graph), *nodes = heap_graph__new_column(graph);
	uint32_t count;

	*tree = (struct retention){ walk, only_type, .referrers = heap_graph__new_column(graph) };
	child_of(tree, (struct retention_node){ 0 });
	tree->shared_root = child_of(tree, (struct retention_node){ .label = shared_label });
	tree->timer_root = child_of(tree, (struct retention_node){ .label = "timer queue" });
	count = order_objects(tree, order);
	place_objects(tree, order, count, nodes);
	choose_examples(tree, order, count, nodes);
	for (size_t id = tree->nodes.count - 1; id; id--)
		tree->nodes.items[tree->nodes.items[id]->parent]->retained_bytes +=
			tree->nodes.items[id]->retained_bytes;
	free(nodes);
	free(order);
}

void retention__free(struct retention *tree)
{
	vec_for_each(node, &tree->nodes)
		free(*node);
	vec__free(&tree->nodes);
	set__free_items(&tree->steps);
	set__free_items(&tree->children);
	free(tree->referrers);
}

/* An object on the way, and the one that it leads to. */
struct way_step {
	uint32_t object, next;
};

static void add_way_step(struct retention *tree, struct way_step step, struct strbuf *out)
{
	const struct object_kind *kind = kind_of(tree, step.object);
	const char *field;

	if (!kind) {
		strbuf__add(out,
			    tree->walk->roots.all.items[step.object - tree->walk->graph.first_root]
				    .name);
		return;
	}
	strbuf__add(out, label_of(tree, kind, NULL));
	field = field_name(tree, kind, field_word(tree, step.object, step.next));
	if (field && kind->role != ROLE_COLLECTION) {
		strbuf__add(out, ".");
		strbuf__add(out, field);
	}
}

/* Whether @object is only the inside of a collection, or repeats the step before it. */
static bool is_passed_over(const struct retention *tree, uint32_t object)
{
	const struct object_kind *kind = kind_of(tree, object), *holder;

	if (!kind)
		return false;
	holder = kind_of(tree, tree->referrers[object]);
	return holder && (holder == kind || kind->role == ROLE_PART ||
			  ((holder->role == ROLE_COLLECTION || holder->role == ROLE_PART) &&
			   clr_type__is_array(kind->type)));
}

char *retention__shortest_way(struct retention *tree, const struct retention_node *node,
			      const char *arrow)
{
	VEC(struct way_step) steps = { 0 };
	char text[WAY_SIZE];
	struct strbuf out = strbuf__over(text, sizeof(text));

	for (uint32_t next = node->example; next < tree->walk->graph.first_root;
	     next = tree->referrers[next])
		if (!is_passed_over(tree, tree->referrers[next]))
			vec__push(&steps, (struct way_step){ tree->referrers[next], next });
	for (size_t left = steps.count; left--;) {
		size_t shown = steps.count - 1 - left;

		strbuf__add(&out, shown ? arrow : "");
		if (shown == WAY_HEAD && left > WAY_TAIL) {
			strbuf__add(&out, "...");
			left = WAY_TAIL;
		} else {
			add_way_step(tree, steps.items[left], &out);
		}
	}
	vec__free(&steps);
	return *text ? xstrdup(text) : NULL;
}
