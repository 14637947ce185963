/* perf-PID.map: a line for each piece of code, "START SIZE NAME", with its numbers in hex. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "perfmap/symbol_file.h"

#define LINE_LIMIT 16384

bool perf_map__is_ours(int fd)
{
	char line[sizeof(PERF_MAP_SIGNATURE)] = "";

	return !file__read_at(fd, 0, line, sizeof(line) - 1) && !strcmp(line, PERF_MAP_SIGNATURE);
}

static void add_line(const uint8_t *bytes, size_t length, struct code_map *map)
{
	char line[LINE_LIMIT], *size_at, *name_at;
	uint64_t start, size;

	if (length >= sizeof(line))
		return;
	memcpy(line, bytes, length);
	line[length - (length && bytes[length - 1] == '\r')] = '\0';
	start = strtoull(line, &size_at, 16);
	size = strtoull(size_at, &name_at, 16);
	/* Lines carry no time, so a later one at the same address replaces an earlier one. */
	if (*size_at == ' ' && *name_at == ' ' && name_at[1])
		symbol_file__add(map, start, size, name_at + 1, 0);
}

static int64_t parse(const uint8_t *bytes, size_t size, UNUSED uint64_t offset,
		     struct code_map *map)
{
	const uint8_t *at = bytes;

	for (const uint8_t *end; (end = memchr(at, '\n', bytes + size - at)); at = end + 1)
		add_line(at, end - at, map);
	/* A line that is not finished waits for the rest of it, unless it cannot be one. */
	return at == bytes && size == SYMBOL_RECORD_LIMIT ? -1 : at - bytes;
}

const struct symbol_format perf_map_format = { "perf-", ".map", 256ULL << 20, parse };
