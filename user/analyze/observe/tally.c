#include "user/analyze/observe/tally.h"

#include <stdio.h>

#include "user/analyze/observe/amounts.h"

#define TALLY_ROW_LIMIT 2048
#define TALLY_NAME_LIMIT 511

struct tally_entry {
	struct tally_row row;
	uint64_t hash;
	char name[];
};

static void forget_first(struct tally *tally, size_t count)
{
	struct tally_entry **entries = tally->entries.items;

	for (size_t i = 0; i < count; i++) {
		set__remove(&tally->by_key, entries[i]->hash, entries[i]);
		stack__unref(entries[i]->row.stack);
		free(entries[i]);
	}
	tally->entries.count -= count;
	for (size_t i = 0; i < tally->entries.count; i++)
		entries[i] = entries[count + i];
}

static int lightest_first(const void *left, const void *right)
{
	const struct tally_entry *const *a = left, *const *b = right;

	return COMPARE((*a)->row.weight, (*b)->row.weight);
}

static void make_room(struct tally *tally)
{
	if (tally->entries.count < TALLY_ROW_LIMIT)
		return;
	vec__sort(&tally->entries, lightest_first);
	forget_first(tally, TALLY_ROW_LIMIT / 2);
}

static struct tally_row *find_or_add(struct tally *tally, struct tally_row key)
{
	size_t length = strnlen(key.name, TALLY_NAME_LIMIT);
	uint64_t parts[] = { set__hash(key.name, length), key.id, (uintptr_t)key.stack };
	uint64_t hash = set__hash(parts, sizeof(parts));
	struct tally_entry *entry;

	set_for_each_match(entry, &tally->by_key, hash)
		if (entry->row.stack == key.stack && entry->row.id == key.id &&
		    !strncmp(entry->name, key.name, TALLY_NAME_LIMIT))
			return &entry->row;

	make_room(tally);
	entry = xcalloc(1, sizeof(*entry) + length + 1);
	memcpy(entry->name, key.name, length);
	entry->row = (struct tally_row){ entry->name, key.id, stack__ref(key.stack) };
	entry->hash = hash;
	vec__push(&tally->entries, entry);
	set__add(&tally->by_key, hash, entry);
	return &entry->row;
}

void tally__add(struct tally *tally, const char *name, int64_t id, const struct stack *stack,
		int64_t weight)
{
	struct tally_row key = { name ?: "", id, stack };

	if (weight <= 0)
		return;
	amount__add(&find_or_add(tally, key)->weight, weight);
	amount__add(&tally->total, weight);
}

void tally__free(struct tally *tally)
{
	forget_first(tally, tally->entries.count);
	vec__free(&tally->entries);
	set__free(&tally->by_key);
}

/* A row, with only those parts of its key that it is grouped by. */
struct member {
	const char *name;
	int64_t id;
	const struct frame *method;
	struct tally_row row;
};

static int compare_groups(const struct member *a, const struct member *b)
{
	uint64_t a_method = a->method ? a->method->id : 0, b_method = b->method ? b->method->id : 0;

	return strcmp(a->name, b->name)		     ?:
		       (a->id > b->id) - (a->id < b->id) ?:
		       (a_method > b_method) - (a_method < b_method);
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

size_t tally__rank(const struct tally *tally, enum tally_grouping grouping, const char *name,
		   struct tally_row *rows, size_t limit)
{
	VEC(struct member) members = { 0 };
	size_t groups = 0;

	vec_for_each(entry, &tally->entries) {
		const struct tally_row *row = &(*entry)->row;
		struct member member = { "", .row = *row };

		if (grouping & BY_NAME)
			member = (struct member){ row->name, row->id, .row = *row };
		if (grouping & BY_METHOD)
			member.method = stack__app_frame(row->stack);
		if (!name || !strncmp(name, row->name, TALLY_NAME_LIMIT))
			vec__push(&members, member);
	}
	vec__sort(&members, by_group);
	vec_for_each(member, &members) {
		if (groups && !compare_groups(&members.items[groups - 1], member))
			amount__add(&members.items[groups - 1].row.weight, member->row.weight);
		else
			members.items[groups++] = *member;
	}
	members.count = groups;
	vec__sort(&members, grouping == BY_METHOD ? methods_first : heaviest_first);
	groups = MIN(groups, limit);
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

int64_t tally__within(const struct tally *tally, const struct stack *stack)
{
	int64_t weight = 0;

	vec_for_each(entry, &tally->entries)
		if (stack__holds(stack, stack__app_frame((*entry)->row.stack)))
			amount__add(&weight, (*entry)->row.weight);
	return weight;
}

int64_t tally__under(const struct tally *tally, const struct frame *frame)
{
	int64_t weight = 0;

	vec_for_each(entry, &tally->entries)
		if (stack__holds((*entry)->row.stack, frame))
			amount__add(&weight, (*entry)->row.weight);
	return weight;
}
