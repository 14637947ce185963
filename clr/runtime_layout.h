/* Where the runtime keeps what naming needs: from its contract descriptor, else by its version. */
#pragma once

#include "base/memory.h"

/* Addresses in the process; 0 for what the runtime lacks. */
struct runtime_symbols {
	uint64_t bias;
	uint64_t dac_table, contract_descriptor;
	uint64_t data, data_size; /* the section that holds the version string */
};

/* Offsets, unless named otherwise. */
struct runtime_layout {
	uint32_t version;
	uint64_t code_ranges; /* the address of the list (6, 7) or the map (8+) of code ranges */

	uint32_t fragment_next, fragment_begin, fragment_end, fragment_section;
	uint32_t section_begin, section_end, section_next, section_flags, section_heap;
	uint32_t heap_start, heap_end, heap_map_base, heap_map;
	uint32_t header_method, header_function_count, header_functions;

	uint32_t method_token, method_chunk_index, method_flags, method_dynamic_name;
	uint32_t method_alignment, token_remainder_bits;
	uint32_t chunk_size, chunk_type, chunk_token_range;

	uint32_t type_flags, type_base_size, type_flags2, type_module, type_canonical;
	uint32_t type_instantiation;
	uint32_t module_name, module_base; /* the second is 0 where it is not known */
};

/* Finds the symbols in the runtime's file. Borrows @fd. */
struct runtime_symbols runtime_symbols__read(int fd, uint64_t bias);

/* Returns 0, -EAGAIN while the runtime is starting or after it is gone, or -ENOTSUP. */
int runtime_layout__read(struct runtime_layout *layout, const struct memory *memory,
			 const struct runtime_symbols *symbols);

/* Overrides @layout with all that the descriptor at @address says. False if there is none. */
bool contract_descriptor__apply(struct runtime_layout *layout, const struct memory *memory,
				uint64_t address);
