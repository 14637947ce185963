/* From the runtime's record of a method, its MethodDesc, to its type, name and signature. */
#pragma once

#include "clr/metadata/method_name.h"
#include "clr/method_table.h"

struct method_definition {
	uint64_t type;
	struct type_definition owner;
	uint32_t row; /* in TABLE_METHOD_DEF */
};

/* Needs LAYOUT_CODE. False for a method without metadata, such as a dynamic one. */
bool method_desc__definition(struct clr_modules *modules, uint64_t address,
			     struct method_definition *method);

/* Needs LAYOUT_CODE. Leaves the name empty if it cannot be had. */
void method_desc__describe(struct clr_modules *modules, uint64_t address,
			   struct method_text *method);
