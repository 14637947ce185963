#include "user/serve/exposition.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

static const struct {
	int64_t limit_ns;
	const char *label;
} buckets[DURATION_BUCKETS + 1] = {
	{ 100 * NS_PER_US, "le=\"0.0001\"" }, { 500 * NS_PER_US, "le=\"0.0005\"" },
	{ 1 * NS_PER_MS, "le=\"0.001\"" },    { 5 * NS_PER_MS, "le=\"0.005\"" },
	{ 10 * NS_PER_MS, "le=\"0.01\"" },    { 25 * NS_PER_MS, "le=\"0.025\"" },
	{ 50 * NS_PER_MS, "le=\"0.05\"" },    { 100 * NS_PER_MS, "le=\"0.1\"" },
	{ 200 * NS_PER_MS, "le=\"0.2\"" },    { 500 * NS_PER_MS, "le=\"0.5\"" },
	{ 1 * NS_PER_SEC, "le=\"1\"" },	      { 5 * NS_PER_SEC, "le=\"5\"" },
	{ INT64_MAX, "le=\"+Inf\"" },
};

void durations__count(struct durations *durations, int64_t ns, int64_t count)
{
	size_t i = 0;

	if (ns < 0)
		return;
	while (ns > buckets[i].limit_ns)
		i++;
	durations->buckets[i] += count;
}

void durations__add(struct durations *durations, int64_t ns)
{
	durations__count(durations, ns, 1);
	total__add(&durations->sum_ns, ns);
}

void labels__add(char **labels, const char *name, const char *value)
{
	char printable[LABEL_VALUE_LIMIT], escaped[2 * LABEL_VALUE_LIMIT], *end = escaped;
	char *old = *labels;

	if (!value || !value[0])
		return;
	for (const char *c = text__printable(printable, sizeof(printable), value); *c; c++) {
		if (*c == '"' || *c == '\\')
			*end++ = '\\';
		*end++ = *c;
	}
	*end = '\0';
	*labels = xasprintf("%s%s%s=\"%s\"", old ?: "", old ? "," : "", name, escaped);
	free(old);
}

struct tally label_counts__make(void)
{
	return (struct tally){ { LABEL_COUNT_LIMIT, TALLY_FOLD_NEW_KEYS, LABEL_OTHER } };
}

/* Goes by the value as it is shown, since two long ones may be cut to the same. */
void label_counts__add(struct tally *counts, const char *value, int64_t count)
{
	char printable[LABEL_VALUE_LIMIT];

	if (count < 0)
		return;
	value = value && value[0] ? text__printable(printable, sizeof(printable), value)
				  : LABEL_OTHER;
	tally__add(counts, (struct tally_key){ .name = value }, count);
}

void family__write_header(const struct family *family, FILE *out)
{
	static const char *const types[] = { "counter", "gauge", "histogram" };

	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
		types[family->type]);
}

static void write_name(FILE *out, const char *name, const char *suffix, const char *labels,
		       const char *more)
{
	if (labels || more)
		fprintf(out, "%s%s{%s%s%s} ", name, suffix, labels ?: "", labels && more ? "," : "",
			more ?: "");
	else
		fprintf(out, "%s%s ", name, suffix);
}

static void write_value(FILE *out, int64_t value, bool in_seconds)
{
	if (in_seconds && value)
		fprintf(out, "%lld.%09lld\n", value / NS_PER_SEC, value % NS_PER_SEC);
	else
		fprintf(out, "%" PRId64 "\n", value);
}

void family__write(const struct family *family, FILE *out, const char *labels, const char *more,
		   int64_t value)
{
	if (value < 0)
		return;
	write_name(out, family->name, "", labels, more);
	write_value(out, value, strstr(family->name, "_seconds"));
}

void family__write_counts(const struct family *family, FILE *out, const char *labels,
			  const char *label_name, const struct tally *counts)
{
	tally_for_each(struct tally_entry, entry, counts) {
		char *label = NULL;

		labels__add(&label, label_name, entry->key.name);
		family__write(family, out, labels, label, entry->weight);
		free(label);
	}
}

void family__write_durations(const struct family *family, FILE *out, const char *labels,
			     const struct durations *durations)
{
	int64_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(buckets); i++) {
		count += durations->buckets[i];
		write_name(out, family->name, "_bucket", labels, buckets[i].label);
		write_value(out, count, false);
	}
	write_name(out, family->name, "_sum", labels, NULL);
	write_value(out, durations->sum_ns, true);
	write_name(out, family->name, "_count", labels, NULL);
	write_value(out, count, false);
}

void family__write_single(const struct family *family, FILE *out, int64_t value)
{
	if (value < 0)
		return;
	family__write_header(family, out);
	family__write(family, out, NULL, NULL, value);
}
