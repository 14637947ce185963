#include "user/lines/pdb_search.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

void pdb_search__offer(struct pdb_search *search, struct metadata *pdb, const char *origin)
{
	struct pdb_id id = pdb ? portable_pdb__id(pdb) : (struct pdb_id){ "" };

	if (!search->pdb && *id.text && text__equal(id.text, search->id)) {
		search->pdb = pdb;
		return;
	}
	metadata__unref(pdb);
	free(search->refusal);
	if (*id.text)
		search->refusal = xasprintf("%s is from another build, and is not used: its id is "
					    "%s, and the assembly needs %.*s",
					    origin, id.text, (int)sizeof(id.text), search->id);
	else
		search->refusal = xasprintf("%s is not used: it is damaged, larger than %u MiB, or "
					    "not a portable PDB",
					    origin, SHARED_BYTES_LIMIT >> 20);
}

void pdb_search__try_file(struct pdb_search *search, int fd, const char *path)
{
	struct process_memory file = process_memory__from_fd(fd);

	if (fd >= 0 && !search->pdb)
		pdb_search__offer(search, metadata__read(&file.memory, 0), path);
	process_memory__close(&file);
}

/* Frees @path. */
static void try_path(struct pdb_search *search, char *path)
{
	if (!search->pdb)
		pdb_search__try_file(search, file__open_regular(path), path);
	free(path);
}

void pdb_search__try_folder(struct pdb_search *search, const char *folder)
{
	char *lower;

	/* Both come from a target or a recording, and must not lead out of the folder. */
	if (!folder || !*search->name || strchr(search->name, '/') ||
	    text__equal(search->name, "..") ||
	    strspn(search->id, "0123456789abcdef") < PDB_GUID_DIGITS)
		return;
	lower = xstrdup(search->name);
	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	try_path(search, xasprintf("%s/%s", folder, search->name));
	try_path(search, xasprintf("%s/%s/%.*sFFFFFFFF/%s", folder, lower, PDB_GUID_DIGITS,
				   search->id, lower));
	free(lower);
}

struct metadata *pdb_search__finish(struct pdb_search *search, bool quiet)
{
	if (!search->pdb && search->refusal && !quiet)
		log__warn("%s", search->refusal);
	else if (!search->pdb)
		log__debug("no PDB named '%s' has the id %s", search->name, search->id);
	free(search->refusal);
	return search->pdb;
}

const struct location *pdb__locate(const struct metadata *pdb, struct location facts)
{
	struct source_line source;

	if (!pdb ||
	    !portable_pdb__line(pdb, token__row(facts.method_token), facts.il_offset, &source))
		return NULL;
	facts.file = source.file;
	facts.line = source.line;
	if (!location__keeps_calls(facts.calls))
		facts.calls = NULL;
	return location__intern(&facts);
}
