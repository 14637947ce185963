#include "user/analyze/observe/tally.h"

#include <stdio.h>

#include "user/analyze/observe/amounts.h"

#define TALLY_ROW_LIMIT 2048
#define TALLY_NAME_LIMIT 511

struct tally_key {
	const struct stack *stack;
	int64_t id;
	char name[TALLY_NAME_LIMIT + 1];
};

struct tally_entry {
	struct tally_row row;
	UT_hash_handle hh;
	char key[];
};

static void remove_entry(struct tally *tally, struct tally_entry *entry)
{
	HASH_DEL(tally->entries, entry);
	stack__unref(entry->row.stack);
	free(entry);
}

static int lightest_first(const struct tally_entry *a, const struct tally_entry *b)
{
	return (a->row.weight > b->row.weight) - (a->row.weight < b->row.weight);
}

static void make_room(struct tally *tally)
{
	if (HASH_COUNT(tally->entries) < TALLY_ROW_LIMIT)
		return;
	HASH_SORT(tally->entries, lightest_first);
	while (HASH_COUNT(tally->entries) > TALLY_ROW_LIMIT / 2)
		remove_entry(tally, tally->entries);
}

void tally__add(struct tally *tally, const char *name, int64_t id, const struct stack *stack,
		int64_t weight)
{
	struct tally_key key = { stack, id };
	size_t length = name ? strnlen(name, TALLY_NAME_LIMIT) : 0;
	size_t size = offsetof(struct tally_key, name) + length + 1;
	struct tally_entry *entry;

	if (weight <= 0)
		return;
	memcpy(key.name, name ?: "", length);
	HASH_FIND(hh, tally->entries, &key, size, entry);
	if (!entry) {
		make_room(tally);
		entry = xcalloc(1, sizeof(*entry) + size);
		memcpy(entry->key, &key, size);
		entry->row = (struct tally_row){ entry->key + offsetof(struct tally_key, name), id,
						 stack__ref(stack) };
		HASH_ADD_KEYPTR(hh, tally->entries, entry->key, size, entry);
	}
	amount__add(&entry->row.weight, weight);
	amount__add(&tally->total, weight);
}

void tally__free(struct tally *tally)
{
	while (tally->entries)
		remove_entry(tally, tally->entries);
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

	for (const struct tally_entry *entry = tally->entries; entry; entry = entry->hh.next) {
		const struct tally_row *row = &entry->row;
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
	vec__sort(&members, heaviest_first);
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

	for (const struct tally_entry *entry = tally->entries; entry; entry = entry->hh.next)
		if (stack__holds(stack, stack__app_frame(entry->row.stack)))
			amount__add(&weight, entry->row.weight);
	return weight;
}

int64_t tally__under(const struct tally *tally, const struct frame *frame)
{
	int64_t weight = 0;

	for (const struct tally_entry *entry = tally->entries; entry; entry = entry->hh.next)
		if (stack__holds(entry->row.stack, frame))
			amount__add(&weight, entry->row.weight);
	return weight;
}
