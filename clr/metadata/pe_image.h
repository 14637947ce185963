/* The headers of an assembly or of a composite ReadyToRun image, as it lies in memory. */
#pragma once

#include "clr/metadata/metadata.h"

#define PE_SECTION_LIMIT 16

struct pe_image {
	const struct memory *memory;
	uint64_t base;
	uint32_t size;
	uint32_t exports, debug, cli_header; /* relative addresses; 0 for none */
	uint32_t debug_size;
	struct pe_section {
		uint32_t address, size, file_offset;
		bool executable;
	} sections[PE_SECTION_LIMIT];
	size_t section_count;
};

bool pe_image__read(struct pe_image *image, const struct memory *memory, uint64_t base);

/* The section that holds a relative address, or NULL. */
const struct pe_section *pe_image__section(const struct pe_image *image, uint64_t relative);

/* Where the metadata starts, whether the image is mapped by section or flat; 0 for nowhere. */
uint64_t pe_image__metadata(const struct pe_image *image);

/* Where a relative address of an assembly lies, however it is mapped; 0 for nowhere. */
uint64_t pe_image__address(const struct pe_image *image, uint32_t relative);

/* The relative address of the ReadyToRun header of an image mapped by section, or 0. */
uint32_t pe_image__ready_to_run(const struct pe_image *image);
