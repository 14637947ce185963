/* From .NET 9 on the runtime describes its own structures, in JSON, for debuggers. */
#pragma once

#include "base/memory.h"

struct contract_descriptor {
	struct json_t *root; /* NULL if it could not be read */
	const struct memory *memory;
	uint64_t pointers, pointer_count;
};

void contract_descriptor__read(struct contract_descriptor *descriptor, const struct memory *memory,
			       uint64_t address);
void contract_descriptor__free(struct contract_descriptor *descriptor);

/* The offset of a field of @type, or with a NULL @type the value of a constant. */
bool contract_descriptor__number(const struct contract_descriptor *descriptor, const char *type,
				 const char *name, uint64_t *value);
/* The address of a variable. */
bool contract_descriptor__address(const struct contract_descriptor *descriptor, const char *name,
				  uint64_t *address);
