/*
 * A portable PDB, built by hand. Its one method has these lines, by IL offset:
 *
 *   0 hidden    2 /src/A.cs:300    5 hidden    9 /src/A.cs:100    12 /src/B.cs:101
 */
#pragma once

#include "base/cursor.h"

#define FAKE_PDB_ID "0403020106050807090a0b0c0d0e0f1014131211"

struct cursor fake_pdb(void);
