#include "user/export/numbering.h"

struct numbered {
	size_t number, size;
	char key[];
};

int64_t numbering__find(const struct numbering *numbering, const void *key, size_t size)
{
	uint64_t hash = set__hash(key, size);
	const struct numbered *entry;

	set_for_each_match(entry, &numbering->by_key, hash)
		if (entry->size == size && !memcmp(entry->key, key, size))
			return (int64_t)entry->number;
	return -1;
}

size_t numbering__of(struct numbering *numbering, const void *key, size_t size)
{
	int64_t number = numbering__find(numbering, key, size);
	struct numbered *entry;

	if (number >= 0)
		return number;
	entry = xcalloc(1, sizeof(*entry) + size + 1);
	entry->number = numbering->keys.count;
	memcpy(entry->key, key, size);
	entry->size = size;
	set__add(&numbering->by_key, set__hash(key, size), entry);
	vec__push(&numbering->keys, entry->key);
	return entry->number;
}

size_t numbering__of_text(struct numbering *numbering, const char *text)
{
	return numbering__of(numbering, text, strlen(text));
}

size_t numbering__of_pointer(struct numbering *numbering, const void *pointer)
{
	return numbering__of(numbering, &pointer, sizeof(pointer));
}

const void *numbering__pointer(const struct numbering *numbering, size_t number)
{
	return *(const void *const *)numbering->keys.items[number];
}

void numbering__free(struct numbering *numbering)
{
	set__free(&numbering->by_key);
	vec_for_each(key, &numbering->keys)
		free(container_of(*key, struct numbered, key));
	vec__free(&numbering->keys);
}
