/* From the names that the C# compiler makes up, back to what the programmer wrote. */
#pragma once

#include "base/strbuf.h"

/* Part of a longer string. */
struct span {
	const char *text;
	size_t length;
};

enum type_origin {
	TYPE_WRITTEN,
	TYPE_CLOSURE,	    /* <>c, <>c__DisplayClass3_0 */
	TYPE_STATE_MACHINE, /* <PriceAsync>d__2 */
};

/* @name is one part of a type's name, without its namespace and its arity. */
enum type_origin source_name__origin(struct span name);

/* A state machine reads as the method that it runs. */
void source_name__add_type(struct strbuf *out, struct span name);

/* <Price>b__3_0 reads Price{lambda#1}, and <Price>g__Round|3_0 reads Price.Round. */
void source_name__add_method(struct strbuf *out, struct span name);

/* <Count>k__BackingField reads Count, and <order>5__2, a local of an async method, order. */
void source_name__add_field(struct strbuf *out, const char *name);

/* The length of the "<...>" that @text starts with; 0 if it starts otherwise or never closes. */
size_t source_name__bracketed(struct span text);
