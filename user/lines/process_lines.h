/* The assemblies of one process, each with its PDB: from a place in IL to a location. */
#pragma once

#include "clr/code/debug_info.h"
#include "clr/code/mapped_files.h"
#include "clr/method_table.h"
#include "user/model/location.h"

struct process_lines;

/* Borrows both. @symbols is a folder of PDBs, or NULL. Nothing is read until it is needed. */
struct process_lines *process_lines__new(struct mapped_files *files, const char *symbols);
/* Accepts NULL. */
void process_lines__free(struct process_lines *lines);

/* Returns a reference. */
const struct location *process_lines__locate(struct process_lines *lines,
					     const struct il_position *position);
/* Where a state machine of the type @machine waits in @state: a reference, or NULL. */
const struct location *process_lines__locate_await(struct process_lines *lines,
						   struct clr_modules *modules, uint64_t machine,
						   int32_t state);
