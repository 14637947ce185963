/* Telling from its content whether a file holds a .NET runtime, and which. */
#pragma once

#include "base/elf_file.h"

#define RUNTIME_VERSION_SIZE 48

enum runtime_flavor {
	RUNTIME_CORECLR,
	RUNTIME_NATIVE_AOT,
	RUNTIME_MONO,
	RUNTIME_FOREIGN, /* CoreCLR for another architecture, or under an emulator */
};

/* Where a runtime keeps the ways into its structures: addresses in the file, 0 for none. */
struct runtime_symbols {
	uint64_t dac_table, dac_table_size, contract_descriptor;
	/* The tables of functions that managed code calls by name, and two of those names. */
	uint64_t call_tables, call_tables_size;
	uint64_t exception_count_name, lock_count_name;
	uint64_t debug_header; /* NativeAOT has this one alone */
};

struct runtime_file {
	enum runtime_flavor flavor;
	int machine;			    /* EM_X86_64 and so on */
	char version[RUNTIME_VERSION_SIZE]; /* "8.0.15"; "" if the file does not say */
	char build_id[ELF_BUILD_ID_SIZE];   /* "" without one */
	struct runtime_symbols symbols;
};

/* False if @elf holds no runtime. */
bool runtime_file__identify(struct runtime_file *runtime, struct elf_file *elf);

/* The same by its @path, for a file whose exports cannot be read: it still deserves a reason. */
bool runtime_file__identify_damaged(struct runtime_file *runtime, const struct elf_file *elf,
				    const char *path);

/* From a CoreCLR's writable and constant data. */
void runtime_file__find_version(struct cursor data, struct cursor constants,
				char version[RUNTIME_VERSION_SIZE]);

/* The ELF machine that clrbpf itself was built for. */
int runtime_file__native_machine(void);
