/*
 * Reads types as the runtime prints them, which it does in three dialects:
 *
 *   an owner:            Shop.Shelf`1+Label`1[System.Int32,System.Double]
 *   in a perf map:       valuetype
 * [System.Runtime]System.Collections.Generic.List`1/Enumerator<!0>& in an event:         value
 * class Enumerator<!0>&
 *
 * and writes them as C# would, without a namespace: Enumerator<Int32>&.
 */
#pragma once

#include "clr/metadata/source_name.h"

#define TYPE_ARGUMENT_LIMIT 64

struct type_text {
	const char *at;
	/* Where the text for !0, !1 and so on starts. */
	const char *arguments[TYPE_ARGUMENT_LIMIT];
	size_t argument_count;
	uint32_t method_arity; /* with one, !!0 reads T; with more, T1 */
	int depth;
};

/* One part of a name: a namespace's, an enclosing type's or its own. */
struct name_part {
	struct span name;
	uint32_t arity;
	bool last;
};

/* Steps over @word if it comes next. */
bool type_text__accept(struct type_text *text, const char *word);
struct name_part type_text__name_part(struct type_text *text);
/* After a name, '[' opens either type arguments or the bounds of an array. */
bool type_text__at_bounds(const struct type_text *text);

/* Reads one type, or a method's calling convention and return type. @out may be NULL. */
void type_text__convert(struct type_text *text, struct strbuf *out);
/* Reads types, with commas between them, up to and including @close. */
void type_text__convert_list(struct type_text *text, char close, struct strbuf *out);

void type_text__add_argument(const struct type_text *text, size_t index, struct strbuf *out);
void type_text__add_method_argument(const struct type_text *text, uint32_t index,
				    struct strbuf *out);
