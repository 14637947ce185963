/* Gives lines to the locations of a recording that was made where there was no PDB. */
#pragma once

#include "base/vec.h"
#include "user/model/location.h"

/* All zeroes, but for @symbols, is a new one. */
struct recorded_lines {
	const char *symbols; /* a folder of PDBs, or NULL */

	VEC(struct searched_pdb {
		char *id;
		struct metadata *pdb; /* NULL if it was not found */
	})
	searched;
};

void recorded_lines__free(struct recorded_lines *lines);

/* A reference to @facts, with a line if they had none and the folder has their PDB. */
const struct location *recorded_lines__locate(struct recorded_lines *lines,
					      const struct location *facts);
