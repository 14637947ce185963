/* The names of a NativeAOT image's methods, from where its own stack traces get them. */
#pragma once

#include "clr/aot/image.h"
#include "clr/metadata/method_name.h"

struct aot_name {
	char method[METHOD_NAME_SIZE]; /* Shop.Shelf<T>.Put(T, Int32) */
	char assembly[256];
};

struct aot_methods;

/* Never fails: an image that cannot be read has no methods. */
struct aot_methods *aot_methods__read(const struct aot_image *image);
void aot_methods__free(struct aot_methods *methods);

/* Of the method whose first instruction is at @start, an address of the file's own. */
bool aot_methods__name(const struct aot_methods *methods, uint64_t start, struct aot_name *name);

/* Whether the compiler made it up: the tables list every method that anyone wrote, but not it. */
bool aot_methods__is_stub(const struct aot_methods *methods, uint64_t start);

/* From a method's symbol, which has no parameters and little punctuation: Shop.Orders.Price(?). */
void aot_methods__name_symbol(const struct aot_methods *methods, const char *symbol,
			      struct aot_name *name);
