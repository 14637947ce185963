/*
 * uthash as tools/lint shows it to clang's analyzer, which cannot follow the table's invariants
 * and would report every deletion in a loop. Here the operations are opaque calls.
 */
#pragma once

#include_next <uthash.h>

void *uthash__opaque(const void *head, void *handle, const void *key, size_t key_size);

#undef HASH_FIND
#define HASH_FIND(hh, head, key, size, out) ((out) = uthash__opaque(head, NULL, key, size))

#undef HASH_ADD_KEYPTR
#define HASH_ADD_KEYPTR(hh, head, key, size, item) ((head) = uthash__opaque(head, item, key, size))

#undef HASH_DELETE_HH
#define HASH_DELETE_HH(hh, head, handle) ((head) = uthash__opaque(head, handle, NULL, 0))
