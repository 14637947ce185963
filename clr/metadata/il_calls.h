/* Which methods a stretch of IL calls: all that says where a frame is when there is no PDB. */
#pragma once

#include "clr/metadata/pe_image.h"

/* A statement is seldom longer. */
#define IL_STRETCH_LIMIT 256

/*
 * Writes "Regex.IsMatch, Order..ctor": the calls in @il up to its first branch, in their order.
 * Past a few, the list ends in "...".
 */
void il_calls__list(struct cursor il, const struct metadata *metadata, struct strbuf *out);

/* The IL of a MethodDef row from @offset up to @end, or as much of it as @buffer holds. */
struct cursor il_calls__read(const struct pe_image *image, const struct metadata *metadata,
			     uint32_t row, uint32_t offset, uint32_t end,
			     uint8_t buffer[IL_STRETCH_LIMIT]);
