/* The numbers, sparse arrays and hash tables of the "native format" of precompiled images. */
#pragma once

#include "base/cursor.h"

/* Each block of a sparse array is a binary tree over the bits of the index, highest first. */
#define NATIVE_ARRAY_BLOCK 16

uint32_t native_format__unsigned(struct cursor *cursor);
int32_t native_format__signed(struct cursor *cursor);

/* Moves from the start of a sparse array to one of its elements. False if it has no such. */
bool native_format__seek_element(struct cursor *array, uint32_t index);

/* Visits the entries of a hash table, each as the table's cursor at that entry. */
void native_format__each_entry(struct cursor table, void (*visit)(void *, struct cursor entry),
			       void *context);
