/* The hottest methods of a profile. */
#include "base/text.h"
#include "user/analyze/profile.h"
#include "user/model/tally.h"

struct method_entry {
	struct tally_entry base;
	struct profile_method method;
	const struct profile_row *last_row; /* so that recursion counts once */
};

/* Each tier of a method, and each statement of a line, has a location of its own. */
static void add_line(struct tally *lines, struct profile_method *method,
		     const struct profile_row *row)
{
	const struct location *location = stack__app_location(row->stack);
	struct location_text line = location__spell(location);
	const struct tally_entry *entry;

	if (!location || text__ends_with(method->frame->name, line.text))
		return;
	entry = tally__add(
		lines, (struct tally_key){ .name = line.text, .id = (int64_t)method->frame->id },
		row->weight);
	if (entry->weight > method->hot_line_weight) {
		method->hot_line = location;
		method->hot_line_weight = entry->weight;
	}
}

static void add_row(struct tally *tally, struct tally *lines, const struct profile_row *row)
{
	enum frame_kind leaf = row->stack->frames[0]->kind;
	size_t leaves = (leaf == FRAME_TYPE || leaf == FRAME_WAIT) ? 2 : 1;
	const struct frame *blamed = stack__app_frame(row->stack);

	for (size_t i = 0; i < row->stack->depth; i++) {
		const struct frame *frame = row->stack->frames[i];
		struct method_entry *entry =
			tally__add(tally, (struct tally_key){ .id = (int64_t)frame->id }, 0);

		entry->method.frame = frame;
		if (i < leaves)
			total__add(&entry->method.self, row->weight);
		if (entry->last_row != row && frame == blamed) {
			total__add(&entry->method.blamed, row->weight);
			add_line(lines, &entry->method, row);
		}
		if (entry->last_row != row)
			total__add(&entry->method.total, row->weight);
		entry->last_row = row;
	}
}

int profile_method__hottest_first(const void *left, const void *right)
{
	const struct profile_method *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return COMPARE(b->total, a->total) ?: strcmp(a->frame->name, b->frame->name);
}

profile_methods profile__methods(const struct profile *profile, const struct process *process)
{
	profile_rows rows = profile__located_rows(profile);
	/* The profile is bounded, and so are its frames. */
	struct tally tally = { { SIZE_MAX, .entry_size = sizeof(struct method_entry) } };
	struct tally lines = { { SIZE_MAX } };
	profile_methods methods = {};

	vec_for_each(row, &rows)
		if (!process || row->process == process)
			add_row(&tally, &lines, row);
	tally_for_each(struct method_entry, entry, &tally)
		vec__push(&methods, entry->method);
	tally__free(&tally);
	tally__free(&lines);
	vec__sort(&methods, profile_method__hottest_first);
	vec__free(&rows);
	return methods;
}
