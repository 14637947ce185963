/* jit-PID.dump, as Linux's tools/perf/Documentation/jitdump-specification.txt defines it. */
#include "base/cursor.h"
#include "perfmap/symbol_file.h"

#define JITDUMP_MAGIC 0x4a695444
#define FILE_HEADER_SIZE 40
#define FLAG_PROCESSOR_CLOCK 1
#define RECORD_HEADER_SIZE 16
#define RECORD_CODE_LOAD 0

static int64_t parse_header(struct cursor header)
{
	uint32_t magic = cursor__u32(&header), size;

	cursor__u32(&header); /* the version */
	size = cursor__u32(&header);
	cursor__take(&header, 20);
	/* Times in cycles could not be compared with those of samples. */
	if (cursor__u64(&header) & FLAG_PROCESSOR_CLOCK)
		return -1;
	if (header.failed)
		return 0;
	return magic == JITDUMP_MAGIC && size >= FILE_HEADER_SIZE ? (int64_t)size : -1;
}

/* False if its name is not all there. The machine code after the name is never needed. */
static bool add_load(struct cursor record, int64_t monotonic_ns, struct code_map *map)
{
	uint64_t start, size;
	const char *name;

	cursor__take(&record, 16); /* the pid, the tid and another copy of the address */
	start = cursor__u64(&record);
	size = cursor__u64(&record);
	cursor__u64(&record); /* a serial number */
	name = cursor__string(&record);
	if (name)
		symbol_file__add(map, start, size, name, monotonic_ns);
	return name;
}

static int64_t parse(const uint8_t *bytes, size_t size, uint64_t offset, struct code_map *map)
{
	uint64_t at = 0;

	if (!offset)
		return parse_header(cursor__over(bytes, size));
	while (at + RECORD_HEADER_SIZE <= size) {
		struct cursor record = cursor__over(bytes + at, size - at);
		uint32_t kind = cursor__u32(&record), length = cursor__u32(&record);
		int64_t monotonic_ns = (int64_t)(cursor__u64(&record) & INT64_MAX);
		bool more_to_come = length > record.size && record.size < SYMBOL_RECORD_LIMIT;

		if (length < RECORD_HEADER_SIZE)
			return -1;
		record.size = MIN(record.size, length);
		if (kind == RECORD_CODE_LOAD && !add_load(record, monotonic_ns, map) &&
		    more_to_come)
			break;
		at += length;
	}
	return (int64_t)at;
}

const struct symbol_format jitdump_format = { "jit-", ".dump", 1ULL << 30, parse };
