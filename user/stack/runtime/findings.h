/* What the sources of names.h have in common. */
#pragma once

#include <string.h>

#include "base/elf_file.h"
#include "base/vec.h"

/* The most that a stub, or the fast path of a helper, takes. */
#define SMALL_FUNCTION_SIZE 400

#define WORK_ALLOCATION "allocation"
#define WORK_BARRIER "write barrier"
#define WORK_BINDING "binding precompiled code"
#define WORK_CASTING "casting"
#define WORK_EXCEPTIONS "exceptions"
#define WORK_GENERICS "generic lookup"
#define WORK_LOCKS "locks"
#define WORK_STATICS "static fields"
#define WORK_TIERING "tiered compilation"

/* The best first. */
enum name_source {
	NAME_SYMBOL, /* the name that a symbol file would give */
	NAME_HELPER,
	NAME_FCALL,	/* the managed method that the function implements */
	NAME_SLOW_PATH, /* of a helper */
	NAME_EVENTS,
	NAME_CODE,
};

struct runtime_name {
	uint64_t function;
	enum name_source source;
	const char *text;
};

/* Owns the texts. */
typedef VEC(struct runtime_name) runtime_findings;

struct pointer {
	uint64_t at, target;
};

/* Those in a file's data, by their address. */
typedef VEC(struct pointer) pointers;

/* Copies @text. */
void runtime_findings__add(runtime_findings *findings, uint64_t function, enum name_source source,
			   const char *text);

void pointers__read(pointers *all, struct elf_file *file);
/* 0 if there is none. */
uint64_t pointers__target(const pointers *all, uint64_t at);

/* From the tables of QCalls and FCalls. */
void runtime_findings__add_calls(runtime_findings *findings, struct elf_file *file,
				 const pointers *all);
/* From the table of the functions that compiled code calls. */
void runtime_findings__add_helpers(runtime_findings *findings, struct elf_file *file,
				   const pointers *all);
/* From the functions that raise both the start and the end of some work. */
void runtime_findings__add_events(runtime_findings *findings, struct elf_file *file);

/* What depends on the instruction set. */

/* The work of the hand-written stub that is @code, or NULL. */
const char *runtime_code__stub_work(struct cursor code);
