/* From the runtime's record of a method, its MethodDesc, to its type, name and signature. */
#pragma once

#include "base/vec.h"
#include "clr/metadata/metadata.h"
#include "clr/metadata/method_name.h"
#include "clr/runtime_layout.h"

struct method_descs {
	const struct memory *memory;
	const struct runtime_layout *layout;

	VEC(struct known_module {
		uint64_t address;
		uint64_t identity; /* changes when another module takes the same address */
		uint64_t root;
		struct metadata *metadata; /* NULL for one made with Reflection.Emit */
	})
	modules;
	size_t evictions;
};

/* Leaves the name empty if it cannot be had. */
void method_descs__describe(struct method_descs *descs, uint64_t address,
			    struct method_text *method);
void method_descs__free(struct method_descs *descs);
