/* Counts by one label whose values come from outside, and so have to be bounded. */
#pragma once

#include "base/vec.h"
#include "user/serve/exposition.h"

#define TALLY_LIMIT 50
/* OpenTelemetry's name for every value past the limit, and for one that is not known. */
#define TALLY_OTHER "_OTHER"

struct tally_entry {
	char *label;
	int64_t count;
};

struct tally {
	const char *label_name;
	VEC(struct tally_entry) entries;
};

void tally__add(struct tally *tally, const char *value, int64_t count);
void tally__write(const struct tally *tally, const struct family *family, FILE *out,
		  const char *labels);
void tally__free(struct tally *tally);
