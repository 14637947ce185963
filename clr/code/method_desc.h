/* From the runtime's record of a method, its MethodDesc, to its type, name and signature. */
#pragma once

#include "clr/metadata/method_name.h"
#include "clr/modules.h"

/* Needs LAYOUT_CODE. Leaves the name empty if it cannot be had. */
void method_desc__describe(struct clr_modules *modules, uint64_t address,
			   struct method_text *method);
