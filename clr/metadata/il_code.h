/* The instructions of a method's IL, for what they say about a place in it. */
#pragma once

#include "clr/metadata/pe_image.h"

/* Those of a MethodDef row. Free the cursor's data, which is NULL if they cannot be read. */
struct cursor il_code__read(const struct pe_image *image, const struct metadata *metadata,
			    uint32_t row);

/*
 * Writes "Regex.IsMatch, Order..ctor": the calls from @offset on, up to @end or to where the code
 * cannot run on. Past a few, the list ends in "...".
 */
void il_code__list_calls(struct cursor il, uint32_t offset, uint32_t end,
			 const struct metadata *metadata, struct strbuf *out);

/*
 * Whether the code from @offset up to @end waits for a semaphore or a Mutex that the method
 * releases further on. An @end of 0 stands for the await that suspends at @offset.
 */
bool il_code__takes_permit(struct cursor il, uint32_t offset, uint32_t end,
			   const struct metadata *metadata);

/* In the body of an async method, where it suspends with this @state. */
bool il_code__find_await(struct cursor il, int32_t state, uint32_t *offset);
