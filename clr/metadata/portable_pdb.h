/* Portable PDBs, which lead from IL to source. One is metadata, with tables of its own. */
#pragma once

#include <limits.h>

#include "clr/metadata/pe_image.h"

#define SOURCE_PATH_SIZE 1024
#define PDB_GUID_DIGITS 32

/* In lower-case hex: the GUID as symbol servers spell it, then the stamp. */
struct pdb_id {
	char text[2 * METADATA_PDB_ID_SIZE + 1];
};

/* What an assembly says about the PDB that was written with it. */
struct pdb_reference {
	char name[NAME_MAX + 1]; /* without a folder; empty if it has no portable PDB */
	struct pdb_id id;
	uint64_t embedded; /* the address of a compressed copy, or 0 */
	uint32_t embedded_size;
};

void pdb_reference__read(struct pdb_reference *reference, const struct pe_image *image);
/* A reference to the copy in the assembly, or NULL. */
struct metadata *pdb_reference__unpack(const struct pdb_reference *reference,
				       const struct memory *memory);

/* Empty if @pdb is other metadata. */
struct pdb_id portable_pdb__id(const struct metadata *pdb);

struct source_line {
	char file[SOURCE_PATH_SIZE]; /* as the compiler saw it */
	uint32_t line;
};

/* The last line that starts at or before @il_offset in a MethodDef row, as in a StackTrace. */
bool portable_pdb__line(const struct metadata *pdb, uint32_t row, uint32_t il_offset,
			struct source_line *found);
