#include "user/serve/breakdown.h"

#include "base/text.h"

/* Goes by the finished label, since two long values may be cut to the same one. */
static bool add_to_entry(struct breakdown *breakdown, const char *value, int64_t count,
			 bool may_grow)
{
	char *label = NULL;

	labels__add(&label, breakdown->label_name, value);
	vec_for_each(entry, &breakdown->entries) {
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
	vec__push(&breakdown->entries, (struct breakdown_entry){ label, count });
	return true;
}

void breakdown__add(struct breakdown *breakdown, const char *value, int64_t count)
{
	if (count >= 0 &&
	    !add_to_entry(breakdown, value, count, breakdown->entries.count < BREAKDOWN_LIMIT))
		add_to_entry(breakdown, BREAKDOWN_OTHER, count, true);
}

void breakdown__write(const struct breakdown *breakdown, const struct family *family, FILE *out,
		      const char *labels)
{
	vec_for_each(entry, &breakdown->entries)
		family__write(family, out, labels, entry->label, entry->count);
}

void breakdown__free(struct breakdown *breakdown)
{
	vec_for_each(entry, &breakdown->entries)
		free(entry->label);
	vec__free(&breakdown->entries);
}
