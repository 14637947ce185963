/* Counts by one label whose values come from outside, and so have to be bounded. */
#pragma once

#include "base/vec.h"
#include "user/serve/exposition.h"

#define BREAKDOWN_LIMIT 50
/* OpenTelemetry's name for every value past the limit, and for one that is not known. */
#define BREAKDOWN_OTHER "_OTHER"

struct breakdown_entry {
	char *label;
	int64_t count;
};

struct breakdown {
	const char *label_name;
	VEC(struct breakdown_entry) entries;
};

void breakdown__add(struct breakdown *breakdown, const char *value, int64_t count);
void breakdown__write(const struct breakdown *breakdown, const struct family *family, FILE *out,
		      const char *labels);
void breakdown__free(struct breakdown *breakdown);
