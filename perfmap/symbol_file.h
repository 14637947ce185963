/* A perf map or a jitdump that the runtime is writing, followed as it grows. */
#pragma once

#include "clr/code/code_map.h"
#include "perfmap/symbol_folder.h"

struct symbol_format {
	const char *prefix, *suffix; /* of the file's name, around the pid */
	uint64_t size_limit;
	/*
	 * Adds the whole records that @bytes starts with, which are from @offset of the file, and
	 * returns how far to move on. That may be past their end, or negative for a bad file.
	 */
	int64_t (*parse)(const uint8_t *bytes, size_t size, uint64_t offset, struct code_map *map);
};

/* A record that does not fit is skipped. */
#define SYMBOL_RECORD_LIMIT 65536

extern const struct symbol_format perf_map_format, jitdump_format;

/* The first line of a map that clrbpf wrote. To perf it is a symbol that covers nothing. */
#define PERF_MAP_SIGNATURE "0 0 [written by clrbpf]\n"
bool perf_map__is_ours(int fd);

/* For the formats: adds code under its name as the runtime spells it. */
void symbol_file__add(struct code_map *map, uint64_t start, uint64_t size, const char *name,
		      int64_t since_ns);

struct symbol_file {
	const struct symbol_format *format;
	struct code_map map;
	int fd;
	uint64_t offset;
	bool refused;
};

void symbol_file__init(struct symbol_file *file, const struct symbol_format *format);
void symbol_file__free(struct symbol_file *file);

/* Opens the file if it is there by now. One that cannot be used is refused, with a warning. */
void symbol_file__open(struct symbol_file *file, const struct symbol_folder *folder);
/* Reads what was added since the last call. */
void symbol_file__follow(struct symbol_file *file, const struct symbol_folder *folder);
