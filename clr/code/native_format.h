/* The numbers and sparse arrays of the "native format", in which ReadyToRun images keep tables. */
#pragma once

#include "base/cursor.h"

/* Each block of a sparse array is a binary tree over the bits of the index, highest first. */
#define NATIVE_ARRAY_BLOCK 16

uint32_t native_format__unsigned(struct cursor *cursor);
int32_t native_format__signed(struct cursor *cursor);

/* Moves from the start of a sparse array to one of its elements. False if it has no such. */
bool native_format__seek_element(struct cursor *array, uint32_t index);
