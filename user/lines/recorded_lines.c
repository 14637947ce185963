#include "user/lines/recorded_lines.h"

#include "base/log.h"
#include "base/text.h"
#include "user/lines/pdb_search.h"

#define PDB_LIMIT 4096

void recorded_lines__free(struct recorded_lines *lines)
{
	vec_for_each(searched, &lines->searched) {
		free(searched->id);
		metadata__unref(searched->pdb);
	}
	vec__free(&lines->searched);
}

static const struct metadata *find_pdb(struct recorded_lines *lines, const char *name,
				       const char *id)
{
	struct pdb_search search = { name, id };

	vec_for_each(searched, &lines->searched)
		if (text__equal(searched->id, id))
			return searched->pdb;
	if (lines->searched.count == PDB_LIMIT)
		return NULL;
	pdb_search__try_folder(&search, lines->symbols);
	vec__push(&lines->searched,
		  (struct searched_pdb){ xstrdup(id), pdb_search__finish(&search, false) });
	if (lines->searched.count == PDB_LIMIT)
		log__warn("the recording names %d PDBs or more, and no others are looked for",
			  PDB_LIMIT);
	return search.pdb;
}

const struct location *recorded_lines__locate(struct recorded_lines *lines,
					      const struct location *facts)
{
	const struct location *recorded = location__intern(facts), *located = NULL;

	if (lines->symbols && !recorded->line && *recorded->pdb)
		located = pdb__locate(find_pdb(lines, recorded->pdb, recorded->pdb_id), *recorded);
	if (!located)
		return recorded;
	location__unref(recorded);
	return located;
}
