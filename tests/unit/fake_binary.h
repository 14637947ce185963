/* A tiny runtime binary with two events, GCStart and GCEnd_V1. Addresses equal file offsets. */
#pragma once

#include "usdt/image.h"

#define FAKE_BINARY_SIZE 0x2000
#define FAKE_GC_START 0x240 /* its FireEtXplat function, which begins "cmp; je" */
#define FAKE_GC_END 0x280   /* which begins "sub rsp, 0x28; cmp; je" */
#define FAKE_CALLER 0x2c0   /* larger than both, and tests both states */
#define FAKE_TRACEPOINTS 0x800
#define FAKE_DATA 0x1000
#define FAKE_EVENT_LOG (FAKE_DATA + 0x100)

enum fake_layout {
	FAKE_LTTNG_2_12,
	FAKE_LTTNG_2_13,
	FAKE_NOTES_ONLY,
};

/* With @event_log, GCStart's function first calls a helper that reads EnableEventLog. */
void fake_binary__build(uint8_t bytes[FAKE_BINARY_SIZE], enum fake_layout layout, bool event_log);

/* False if the bytes are not an ELF file at all. Else free @image. */
bool fake_binary__read(const uint8_t *bytes, size_t size, struct runtime_image *image);
