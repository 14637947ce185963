/* The "#~" stream of ECMA-335 II.24.2.6: tables whose columns are as narrow as they can be. */
#pragma once

#include "base/cursor.h"

/* An assembly's, and the first two of a portable PDB, which has none of an assembly's. */
#define METADATA_TABLES 0x32
#define METADATA_COLUMNS 9

struct metadata_tables {
	struct {
		const uint8_t *data;
		uint32_t rows;
		uint8_t row_size;
		uint8_t offsets[METADATA_COLUMNS + 1];
	} table[METADATA_TABLES];
};

bool metadata_tables__parse(struct metadata_tables *tables, struct cursor stream);

/* Zero if there is no such row. */
uint32_t metadata_tables__cell(const struct metadata_tables *tables, int table, uint32_t row,
			       int column);

/* In a table sorted by @column, the last row whose cell is at most @value; zero if none is. */
uint32_t metadata_tables__search(const struct metadata_tables *tables, int table, int column,
				 uint32_t value);
