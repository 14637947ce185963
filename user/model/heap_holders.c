/* From a look's dominator tree to the few paths through it that a person should read. */
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "user/model/heap_look.h"

#define DEPTH_LIMIT 64
/* A child with this part of a holder's weight is worth a line of its own. */
#define BRANCH_DIVISOR 6
/* Something small always grows. Beside one that grew this many times more, it is left out. */
#define NOISE_DIVISOR 1000

struct candidate {
	uint32_t end;
	int64_t weight, retained_bytes;
};

/* Nodes go by their ids, and 0 is the parent of the roots. */
struct search {
	const struct heap_look *look;
	const int64_t *growth; /* NULL to go by size */
	uint32_t *first_child, *next_sibling;

	VEC(struct candidate) found;
};

static const struct heap_node_event *node_at(const struct search *search, int64_t id)
{
	return &search->look->nodes.items[id - 1]->heap_node;
}

static int64_t weight_of(const struct search *search, uint32_t id)
{
	return search->growth ? search->growth[id - 1] : node_at(search, id)->retained_bytes;
}

#define for_each_child(child, search, id)                                                          \
	for (uint32_t child = (search)->first_child[id]; child;                                    \
	     child = (search)->next_sibling[child])

/* The child that the path should go on to, or 0 if it should end or branch here. */
static uint32_t next_step(const struct search *search, uint32_t id, int64_t weight)
{
	const struct heap_node_event *node = node_at(search, id);
	uint32_t heaviest = 0, branches = 0;

	for_each_child(child, search, id) {
		if (!heaviest || weight_of(search, child) > weight_of(search, heaviest))
			heaviest = child;
		branches += weight_of(search, child) > weight / BRANCH_DIVISOR;
	}
	if (!heaviest || weight_of(search, heaviest) <= weight / 2 ||
	    (branches > 1 && node->count <= 1))
		return 0;
	return heaviest;
}

/* Follows @start down for as long as most of its weight goes one way. */
static void add_holders(struct search *search, uint32_t start, int depth)
{
	struct candidate rest = { start, weight_of(search, start),
				  node_at(search, start)->retained_bytes };
	const int64_t weight = rest.weight;

	if (weight <= 0)
		return;
	for (uint32_t next; depth < DEPTH_LIMIT && (next = next_step(search, rest.end, weight));
	     depth++)
		rest.end = next;
	/* Many objects alike are the answer, however their own bytes divide. */
	if (node_at(search, rest.end)->count <= 1 && depth < DEPTH_LIMIT) {
		for_each_child(child, search, rest.end) {
			if (weight_of(search, child) <= weight / BRANCH_DIVISOR || rest.weight <= 0)
				continue;
			add_holders(search, child, depth + 1);
			rest.weight -= weight_of(search, child);
			rest.retained_bytes = MAX(
				rest.retained_bytes - node_at(search, child)->retained_bytes, 0);
		}
	}
	if (rest.weight > 0)
		vec__push(&search->found, rest);
}

struct path {
	struct json steps;
	FILE *text;
	bool has_text;
	char *root;
};

static void add_step(struct path *path, const char *step)
{
	json__string(&path->steps, NULL, step);
	path->root = path->root ?: xstrdup(step);
}

static void show_step(struct path *path, int64_t count, const char *step)
{
	fputs(path->has_text ? HEAP_PATH_ARROW : "", path->text);
	if (count > 1)
		fprintf(path->text, "%s x ", units__count(count).text);
	fputs(step, path->text);
	path->has_text = true;
}

/*
 * A long way to shared objects starts at a root that has little to do with them, so the text leads
 * with the objects. An array or a collection says nothing by itself, and keeps its referrer.
 */
static void add_shortest_way(struct path *path, const struct heap_node_event *shared)
{
	for (const char *via = shared->via, *end; via;
	     via = end ? end + strlen(HEAP_PATH_ARROW) : NULL) {
		char *step;

		end = strstr(via, HEAP_PATH_ARROW);
		step = xstrndup(via, end ? (size_t)(end - via) : strlen(via));
		add_step(path, step);
		if (!end && (shared->field || via == shared->via))
			show_step(path, 1, step);
		free(step);
	}
}

static void add_steps(struct path *path, const struct heap_node_event *const *chain, size_t depth)
{
	const char *via = depth > 1 ? chain[depth - 2]->via : NULL;

	if (via)
		add_shortest_way(path, chain[--depth - 1]);
	while (depth--) {
		const char *field = depth ? chain[depth - 1]->field : NULL;
		char *step =
			xasprintf("%s%s%s", chain[depth]->label, field ? "." : "", field ?: "");

		add_step(path, step);
		show_step(path, chain[depth]->count, step);
		free(step);
	}
	fputs(via ? " (shared)" : "", path->text);
}

static struct event *describe(const struct search *search, const struct candidate *candidate)
{
	const struct event *last = search->look->nodes.items[candidate->end - 1];
	struct event event = event__make(EVENT_HEAP_HOLDER, last->time, last->process), *copy;
	const struct heap_node_event *chain[DEPTH_LIMIT + 2];
	char *steps = NULL, *text = NULL;
	size_t depth = 0, unused[2];
	struct path path = { { open_memstream(&steps, &unused[0]) },
			     open_memstream(&text, &unused[1]) };
	int64_t id = candidate->end;

	do
		chain[depth++] = node_at(search, id);
	while ((id = chain[depth - 1]->parent) && depth < ARRAY_SIZE(chain));
	json__begin_array(&path.steps, NULL);
	add_steps(&path, chain, depth);
	json__end_array(&path.steps);
	fclose(path.steps.out);
	fclose(path.text);

	event.heap_holder = (struct heap_holder_event){
		.root = path.root,
		.path = steps,
		.text = text,
		.type = last->heap_node.type,
		.count = last->heap_node.count,
		.retained_bytes = candidate->retained_bytes,
		.shared = text__equal(chain[depth - 1]->label, HEAP_SHARED_ROOT),
		.via = depth > 1 ? chain[depth - 2]->via : NULL,
	};
	copy = event__clone(&event);
	free(path.root);
	free(steps);
	free(text);
	return copy;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->end, b->end);
}

struct heap_holders heap_holders__find(const struct heap_look *look, const struct heap_look *before,
				       size_t limit)
{
	int64_t *growth = before ? heap_look__node_growth(look, before) : NULL;
	struct search search = { look, growth, xcalloc(look->nodes.count + 1, sizeof(uint32_t)),
				 xcalloc(look->nodes.count + 1, sizeof(uint32_t)) };
	struct heap_holders holders = { 0 };

	for (uint32_t id = look->nodes.count; id; id--) {
		int64_t parent = node_at(&search, id)->parent;

		search.next_sibling[id] = search.first_child[parent];
		search.first_child[parent] = id;
	}
	for_each_child(root, &search, 0) {
		if (!text__equal(node_at(&search, root)->label, HEAP_SHARED_ROOT)) {
			add_holders(&search, root, 0);
			continue;
		}
		/* These have nothing in common, so each is a holder of its own. */
		for_each_child(shared, &search, root)
			add_holders(&search, shared, 1);
	}

	vec__sort(&search.found, heaviest_first);
	while (growth && search.found.count &&
	       search.found.items[search.found.count - 1].weight <
		       search.found.items[0].weight / NOISE_DIVISOR)
		search.found.count--;
	for (size_t i = 0; i < MIN(search.found.count, limit); i++)
		vec__push(&holders.all,
			  (struct heap_holder){ describe(&search, &search.found.items[i]),
						growth ? search.found.items[i].weight : 0 });
	vec__free(&search.found);
	free(search.next_sibling);
	free(search.first_child);
	free(growth);
	return holders;
}

void heap_holders__free(struct heap_holders *holders)
{
	vec_for_each(holder, &holders->all)
		event__free(holder->event);
	vec__free(&holders->all);
}
