/*
 * uthash, with shorter chains. Each link that a search follows is a cache miss, and with the
 * default of ten those are a fifth of the time that a large recording takes to read.
 */
#pragma once

#include <uthash.h>

#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U
