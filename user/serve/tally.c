#include "user/serve/tally.h"

#include "base/text.h"

/* Goes by the finished label, since two long values may be cut to the same one. */
static bool add_to_entry(struct tally *tally, const char *value, int64_t count, bool may_grow)
{
	char *label = NULL;

	labels__add(&label, tally->label_name, value);
	vec_for_each(entry, &tally->entries) {
		if (text__equal(entry->label, label)) {
			total__add(&entry->count, count);
			free(label);
			return true;
		}
	}
	if (!label || !may_grow) {
		free(label);
		return false;
	}
	vec__push(&tally->entries, (struct tally_entry){ label, count });
	return true;
}

void tally__add(struct tally *tally, const char *value, int64_t count)
{
	if (count >= 0 && !add_to_entry(tally, value, count, tally->entries.count < TALLY_LIMIT))
		add_to_entry(tally, TALLY_OTHER, count, true);
}

void tally__write(const struct tally *tally, const struct family *family, FILE *out,
		  const char *labels)
{
	vec_for_each(entry, &tally->entries)
		family__write(family, out, labels, entry->label, entry->count);
}

void tally__free(struct tally *tally)
{
	vec_for_each(entry, &tally->entries)
		free(entry->label);
	vec__free(&tally->entries);
}
