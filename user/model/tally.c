#include "user/model/tally.h"

static uint64_t hash_text(const char *text)
{
	return text ? set__hash(text, strlen(text)) : 0;
}

static uint64_t hash_key(const struct tally_key *key)
{
	uint64_t hash = set__hash_word(HASH_SEED ^ (uintptr_t)key->process);

	hash = set__hash_word(hash ^ (uintptr_t)key->stack);
	hash = set__hash_word(hash ^ (uint64_t)key->id ^ hash_text(key->name));
	return set__hash_word(hash ^ hash_text(key->detail));
}

static bool is_same_text(const char *a, const char *b)
{
	return a == b || (a && b && !strcmp(a, b));
}

static struct tally_entry *find(const struct tally *tally, const struct tally_key *key,
				uint64_t hash)
{
	struct tally_entry *entry;

	set_for_each_match(entry, &tally->by_key, hash)
		if (entry->key.process == key->process && entry->key.stack == key->stack &&
		    entry->key.id == key->id && is_same_text(entry->key.name, key->name) &&
		    is_same_text(entry->key.detail, key->detail))
			break;
	return entry;
}

void *tally__find(const struct tally *tally, struct tally_key key)
{
	return find(tally, &key, hash_key(&key));
}

static struct tally_entry *insert(struct tally *tally, const struct tally_key *key, uint64_t hash)
{
	size_t size = tally->layout.entry_size ?: sizeof(struct tally_entry);
	struct tally_entry *entry = xreallocarray(NULL, 1, size);

	if (tally->layout.blank)
		memcpy(entry, tally->layout.blank, size);
	else
		memset(entry, 0, size);
	*entry = (struct tally_entry){
		.key = { process__ref(key->process), stack__ref(key->stack), xstrdup(key->name),
			 xstrdup(key->detail), key->id },
		.hash = hash,
		.position = tally->entries.count,
	};
	vec__push(&tally->entries, entry);
	set__add(&tally->by_key, hash, entry);
	return entry;
}

void tally__remove(struct tally *tally, struct tally_entry *entry)
{
	struct tally_entry *last = tally->entries.items[--tally->entries.count];

	last->position = entry->position;
	tally->entries.items[last->position] = last;
	set__remove(&tally->by_key, entry->hash, entry);
	if (tally->layout.release)
		tally->layout.release(entry);
	process__unref(entry->key.process);
	stack__unref(entry->key.stack);
	free((char *)entry->key.name);
	free((char *)entry->key.detail);
	free(entry);
}

static void keep_first(struct tally *tally, size_t count)
{
	while (tally->entries.count > count)
		tally__remove(tally, tally->entries.items[tally->entries.count - 1]);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct tally_entry *const *a = left, *const *b = right;

	return COMPARE((*b)->weight, (*a)->weight) ?: COMPARE((*a)->position, (*b)->position);
}

void tally__sort(struct tally *tally)
{
	vec__sort(&tally->entries, heaviest_first);
	for (size_t i = 0; i < tally->entries.count; i++)
		tally->entries.items[i]->position = i;
}

static struct tally_entry *admit(struct tally *tally, const struct tally_key *key, uint64_t hash)
{
	const struct tally_key others = { .name = tally->layout.others };

	if (tally->entries.count < (tally->layout.limit ?: TALLY_DEFAULT_LIMIT))
		return insert(tally, key, hash);
	if (tally->layout.overflow == TALLY_FORGET_LIGHTEST) {
		tally__sort(tally);
		keep_first(tally, tally->entries.count / 2);
		return insert(tally, key, hash);
	}
	hash = hash_key(&others);
	return find(tally, &others, hash) ?: insert(tally, &others, hash);
}

void *tally__add(struct tally *tally, struct tally_key key, int64_t weight)
{
	uint64_t hash = hash_key(&key);
	struct tally_entry *entry = find(tally, &key, hash) ?: admit(tally, &key, hash);

	total__add(&entry->weight, weight);
	total__add(&tally->total, weight);
	return entry;
}

int64_t tally__subtract(struct tally *tally, struct tally_key key, int64_t weight)
{
	struct tally_entry *entry = find(tally, &key, hash_key(&key));

	if (!entry || weight <= 0)
		return 0;
	weight = MIN(weight, entry->weight);
	entry->weight -= weight;
	tally->total -= MIN(weight, tally->total);
	return weight;
}

void tally__free(struct tally *tally)
{
	keep_first(tally, 0);
	vec__free(&tally->entries);
	set__free(&tally->by_key);
	*tally = (struct tally){ tally->layout };
}
