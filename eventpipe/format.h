/* The nettrace format, version 4. The perfview repository describes it, as EventPipeFormat.md. */
#pragma once

#define NETTRACE_MAGIC "Nettrace\x14\0\0\0!FastSerialization.1"
#define NETTRACE_MAGIC_SIZE (sizeof(NETTRACE_MAGIC) - 1)
#define NETTRACE_VERSION 4

enum nettrace_tag {
	TAG_NULL = 1,
	TAG_BEGIN = 5,
	TAG_END = 6
};

#define HEADERS_COMPRESSED 1 /* among a block's flags */

/* What an event's header holds. The rest is as in the block's previous event. */
enum nettrace_header_flag {
	HAS_METADATA = 0x1,
	HAS_SEQUENCE = 0x2,
	HAS_THREAD = 0x4,
	HAS_STACK = 0x8,
	HAS_ACTIVITY = 0x10,
	HAS_RELATED_ACTIVITY = 0x20,
	IS_SORTED = 0x40,
	HAS_SIZE = 0x80,
};
