/* Looks for the PDB of one build of an assembly, and refuses those of any other. */
#pragma once

#include "clr/metadata/portable_pdb.h"
#include "user/model/location.h"

struct pdb_search {
	const char *name, *id; /* of the one that is wanted */

	struct metadata *pdb; /* a reference, once it is found */
	char *refusal;	      /* why the last file that had its name would not do */
};

/* These do nothing once it is found. This one takes over @pdb, which may be NULL. */
void pdb_search__offer(struct pdb_search *search, struct metadata *pdb, const char *origin);
/* Closes @fd, which may be a negative errno. */
void pdb_search__try_file(struct pdb_search *search, int fd, const char *path);
/* @folder, which may be NULL, is flat or laid out as a symbol server's cache. */
void pdb_search__try_folder(struct pdb_search *search, const char *folder);

/* Returns the PDB. If there is none, and one was refused, it says so unless @quiet. */
struct metadata *pdb_search__finish(struct pdb_search *search, bool quiet);

/* A reference to @facts with the line that @pdb has for them. NULL if it has none, or is NULL. */
const struct location *pdb__locate(const struct metadata *pdb, struct location facts);
