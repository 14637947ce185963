/* Where in its method a managed frame is. Locations are interned and counted, as frames are. */
#pragma once

#include <stdio.h>

#include "base/util.h"

enum line_scope {
	LINES_NOWHERE,
	LINES_IN_APP, /* in the frames of which frame__is_app() holds */
	LINES_EVERYWHERE,
};

struct line_options {
	enum line_scope scope;
	const char *symbols; /* a folder of PDBs, or NULL */
};

/* The @calls of a wait for a semaphore that its method goes on to release, and so uses as a lock.
 */
#define TAKES_PERMIT "Wait, later Release"

/* In an interned one, a text that is unknown is "". */
struct location {
	/* Enough to find the line later: which PDB, and what to look up in it. */
	const char *pdb, *pdb_id;
	uint32_t method_token, il_offset;

	uint32_t line;	   /* 0 without a PDB */
	const char *file;  /* as the compiler saw it */
	const char *calls; /* without a line, what the IL there calls: "Regex.IsMatch, List.Add" */

	uint64_t id; /* from 1, and never used again */
};

/* Copies @facts, in which a text may be NULL. Returns a reference. */
const struct location *location__intern(const struct location *facts);

/* Whether @calls stays beside a line: it tells of a wait what no frame does, or none once inlined.
 */
bool location__keeps_calls(const char *calls);

/* All of these accept NULL. */
const struct location *location__ref(const struct location *location);
void location__unref(const struct location *location);

/* In one method, each tier and each statement has a location of its own, even on one line. */
bool location__same_line(const struct location *a, const struct location *b);

struct location_text {
	char text[320];
};

/* "Orders.cs:12", else "IL_002a, calling Regex.IsMatch". Empty for NULL. */
struct location_text location__spell(const struct location *location);
/* "Shop.Price(Int32) Orders.cs:12", or @method alone. Free the result. */
char *location__after(const char *method, const struct location *location);
/* The same, made safe for a terminal. */
void location__print(FILE *out, const char *method, const struct location *location);
