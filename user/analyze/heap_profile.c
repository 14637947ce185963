#include "user/analyze/heap_profile.h"

#define PATH_DEPTH_LIMIT 128

/* What lies deeper than the limit goes to its ancestor there. */
static const struct stack *path_to(const struct heap_node_event *node, const struct stack *parent)
{
	const struct frame *frames[PATH_DEPTH_LIMIT];
	size_t depth = parent ? parent->depth : 0;
	const struct stack *path;
	char *name;

	if (depth == PATH_DEPTH_LIMIT)
		return stack__ref(parent);
	name = node->field ? xasprintf("%s: %s", node->field, node->label) : xstrdup(node->label);
	frames[0] = frame__intern(FRAME_HOLDER, name, "");
	for (size_t i = 0; i < depth; i++)
		frames[i + 1] = parent->frames[i];
	path = stack__intern(frames, depth + 1);
	frame__unref(frames[0]);
	free(name);
	return path;
}

/* @growth is by node, or NULL to go by size. */
static void add_nodes(struct profile *profile, const struct heap_look *look, const int64_t *growth)
{
	/* Both go by a node's id. */
	const struct stack **paths = xcalloc(look->nodes.count + 1, sizeof(*paths));
	__int128 *own = xcalloc(look->nodes.count + 1, sizeof(*own));

	vec_for_each(event, &look->nodes) {
		const struct heap_node_event *node = &(*event)->heap_node;

		paths[node->id] = path_to(node, paths[node->parent]);
		own[node->id] = growth ? growth[node->id - 1] : node->retained_bytes;
		own[node->parent] -= own[node->id];
	}
	vec_for_each(event, &look->nodes) {
		const struct heap_node_event *node = &(*event)->heap_node;

		if (own[node->id] > 0)
			profile__add(profile, (*event)->process, paths[node->id], 1,
				     (int64_t)MIN(own[node->id], INT64_MAX));
		stack__unref(paths[node->id]);
	}
	free(own);
	free(paths);
}

static void add_note(struct profile *profile, const struct heap_look *look, const char *text)
{
	char label[PROFILE_LABEL_SIZE];

	profile__add_note(
		profile,
		xasprintf("%s: %s", profile__process_label(label, look->heap->process), text));
}

void heap_profile__add(struct profile *profile, const struct heap_summary *summary)
{
	const struct profile_totals *totals = profile__totals(profile);
	const struct heap_look *look = summary->look;
	int64_t start = (summary->before ?: look)->time;

	profile__set_span(profile, totals->start ? MIN(totals->start, start) : start,
			  MAX(totals->end, event__end(look->heap)));
	vec_for_each(warning, &summary->warnings)
		add_note(profile, look, *warning);
	if (look->heap->heap.only_type)
		add_note(profile, look, "Only the holders of the types that --type chose.");

	if (totals->measure == &profile_measures[PROFILE_HEAP]) {
		add_nodes(profile, look, NULL);
	} else if (summary->compares_holders) {
		int64_t *growth = heap_look__node_growth(look, summary->before);

		add_nodes(profile, look, growth);
		free(growth);
	} else if (!summary->before) {
		add_note(profile, look, "Left out: there is no earlier look to compare with.");
	}
}
