/* A small assembly, its ReadyToRun image and a runtime's tables, built by hand in one buffer. */
#pragma once

#include "clr/runtime.h"

/* Offsets in the buffer, which are also addresses. */
enum {
	FAKE_IMAGE = 0x1000,
	FAKE_CLI_HEADER = 0x1200,
	FAKE_READY_TO_RUN = 0x1280,
	FAKE_METADATA = 0x1400,
	/* Four functions, 16 bytes apart: Price, its funclet, Put for Int32, and a gap after. */
	FAKE_IMAGE_CODE = 0x1800,

	FAKE_DESCRIPTOR_TEXT = 0x1900,

	FAKE_MAP = 0x2000,
	FAKE_FRAGMENT = 0x2100,
	FAKE_SECTION = 0x2140,
	FAKE_HEAP = 0x21c0,
	FAKE_NIBBLES = 0x2200,
	FAKE_CODE_HEADER = 0x2300,
	FAKE_CHUNK = 0x2380,
	FAKE_TYPE = 0x2400,
	FAKE_ARGUMENT_TYPE = 0x2440,
	FAKE_DICTIONARY = 0x2490,
	FAKE_MODULE = 0x2500,
	FAKE_SYMBOLS = 0x2700,
	/* Shelf<Orders>.Put, 0x300 bytes long. */
	FAKE_JITTED = 0x2820,
	FAKE_SIZE = 0x2c00,
};

struct fake_memory {
	struct memory memory;
	const uint8_t *bytes;
	size_t size;
	size_t reads;
};

struct fake_memory fake_memory__over(const uint8_t *bytes, size_t size);

/* 7 has a list of code ranges, 8 a map, and 11 a contract descriptor as well. */
void fake_runtime__build(uint8_t bytes[FAKE_SIZE], int version, bool composite);

void fake_runtime__put(uint8_t *bytes, size_t at, uint64_t value, size_t size);

/* The spelled name of what the tables, or the image, have at @address; "" for none. */
const char *fake_runtime__ask_tables(struct fake_memory *memory, int version, uint64_t address);
const char *fake_runtime__ask_image(struct fake_memory *memory, uint64_t address);
