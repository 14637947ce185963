#include "user/analyze/observe/ranking.h"

#include <stdio.h>

#include "user/analyze/observe/amounts.h"

#define NAME_LIMIT 511

void tally__note(struct tally *tally, const char *name, int64_t id, const struct stack *stack,
		 int64_t weight)
{
	struct tally_key key = { .name = name ?: "", .id = id, .stack = stack };
	char cut[NAME_LIMIT + 1];
	struct tally_entry *entry;

	if (weight <= 0)
		return;
	if (strnlen(key.name, sizeof(cut)) > NAME_LIMIT) {
		snprintf(cut, sizeof(cut), "%.*s", NAME_LIMIT, key.name);
		key.name = cut;
	}
	entry = tally__add(tally, key, weight);
	entry->weight = amount__known(entry->weight);
	tally->total = amount__known(tally->total);
}

/* A row, with only those parts of its key that it is grouped by. */
struct member {
	const char *name;
	int64_t id;
	const struct frame *method;
	int64_t line; /* in the method; 0 if unknown, or once its lines have been added up */
	struct tally_row row;
};

static int compare_groups(const struct member *a, const struct member *b)
{
	int by_name = strcmp(a->name, b->name) ?: COMPARE(a->id, b->id);

	return by_name ?: frame__compare(a->method, b->method) ?: COMPARE(a->line, b->line);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return (a->row.weight < b->row.weight) - (a->row.weight > b->row.weight)
		       ?: compare_groups(a, b);
}

/* Events whose stacks were left out can be the most, but they are not a method. */
static int methods_first(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return !a->row.stack - !b->row.stack ?: heaviest_first(a, b);
}

/* Within a group, a row that has a stack speaks for it before one that has none. */
static int by_group(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return compare_groups(a, b) ?: !a->row.stack - !b->row.stack ?: heaviest_first(a, b);
}

typedef VEC(struct member) member_list;

static void merge_groups(member_list *members)
{
	size_t groups = 0;

	vec__sort(members, by_group);
	vec_for_each(member, members) {
		if (groups && !compare_groups(&members->items[groups - 1], member))
			amount__add(&members->items[groups - 1].row.weight, member->row.weight);
		else
			members->items[groups++] = *member;
	}
	members->count = groups;
}

/* Without a PDB an offset stands for its line, and is told from one by its sign. */
static int64_t line_of(const struct stack *stack)
{
	const struct location *location = stack__app_location(stack);

	return !location ? 0 : location->line ?: -1 - (int64_t)location->il_offset;
}

size_t tally__rank(const struct tally *tally, enum tally_grouping grouping, const char *name,
		   struct tally_row *rows, size_t limit)
{
	member_list members = { 0 };
	size_t groups;

	tally_for_each(struct tally_entry, entry, tally) {
		const struct tally_row *row =
			&(struct tally_row){ entry->key.name, entry->key.id, entry->key.stack,
					     entry->weight };
		struct member member = { "", .row = *row };

		if (grouping & BY_NAME)
			member = (struct member){ row->name, row->id, .row = *row };
		if (grouping & BY_METHOD) {
			member.method = stack__app_frame(row->stack);
			member.line = line_of(row->stack);
		}
		if (!name || !strncmp(name, row->name, NAME_LIMIT))
			vec__push(&members, member);
	}
	/* By line first, so that the stack which speaks for a method is at its heaviest line. */
	merge_groups(&members);
	vec_for_each(member, &members)
		member->line = grouping == BY_LINE ? member->line : 0;
	merge_groups(&members);
	vec__sort(&members, grouping & BY_NAME ? heaviest_first : methods_first);
	groups = MIN(members.count, limit);
	for (size_t i = 0; i < groups; i++)
		rows[i] = members.items[i].row;
	vec__free(&members);
	return groups;
}

struct tally_row tally__top(const struct tally *tally, enum tally_grouping grouping)
{
	struct tally_row top = { "", UNKNOWN };

	tally__rank(tally, grouping, NULL, &top, 1);
	return top;
}

bool tally__is_mostly_within(const struct tally *tally, const struct stack *stack)
{
	int64_t weight = 0;

	tally_for_each(struct tally_entry, entry, tally)
		if (stack__holds(stack, stack__app_frame(entry->key.stack)))
			amount__add(&weight, entry->weight);
	return weight > tally->total / 2;
}

int64_t tally__under(const struct tally *tally, const struct frame *frame)
{
	int64_t weight = 0;

	tally_for_each(struct tally_entry, entry, tally)
		if (stack__holds(entry->key.stack, frame))
			amount__add(&weight, entry->weight);
	return weight;
}

bool tally__is_mostly_under(const struct tally *tally, const struct frame *frame)
{
	return frame && tally__under(tally, frame) > tally->total / 2;
}
