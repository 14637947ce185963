/*
 * The static libelf of elfutils 0.192, which Debian 13 has, calls these two but lacks them:
 * https://sourceware.org/bugzilla/show_bug.cgi?id=32293. Their tree starts as zeroes, and only
 * elf_getdata_rawchunk() adds to it. A use of that would fail to link.
 */
#include "base/util.h"

void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *));

void eu_search_tree_init(void *tree UNUSED)
{
}

void eu_search_tree_fini(void *tree UNUSED, void (*free_node)(void *) UNUSED)
{
}
