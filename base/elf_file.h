/*
 * An ELF file, read with pread and never mapped: a uprobe patches every mapping of its file, and
 * a file that shrinks under a mapping raises SIGBUS. Addresses are the file's own, before any bias.
 *
 * Any user's file gets here, so libelf does not read it: that allocates for each count in a header,
 * which can change after a check, and inflates compressed tables without a bound.
 */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "base/memory.h"

#define ELF_SECTION_SIZE_LIMIT (256u << 20)
#define ELF_BUILD_ID_SIZE 65 /* in hex, with its NUL */

struct elf_file;

struct elf_section {
	uint64_t address;
	struct cursor bytes; /* kept until the file is closed */
};

/* Owns @fd, also on failure. NULL if @fd is negative or not an ELF file. */
struct elf_file *elf_file__open(int fd);
void elf_file__close(struct elf_file *file);

/* EM_X86_64 and so on. */
int elf_file__machine(const struct elf_file *file);

bool elf_file__section_header(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* False if the section is missing, empty, compressed, past the size limit or outside the file. */
bool elf_file__section(struct elf_file *file, const char *name, struct elf_section *section);

/* Looks for a symbol that the file defines and exports. @address may be NULL. */
bool elf_file__export(const struct elf_file *file, const char *name, uint64_t *address);
bool elf_file__export_extent(const struct elf_file *file, const char *name, uint64_t *address,
			     uint64_t *size);
bool elf_file__build_id(const struct elf_file *file, char hex[ELF_BUILD_ID_SIZE]);

/* False if the file holds no byte for @address. */
bool elf_file__offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);
/* Returns how many bytes were read, up to the end of the segment. */
size_t elf_file__read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);
/* Reads as that does. */
const struct memory *elf_file__memory(const struct elf_file *file);
/* True if all @size bytes lie in one writable segment. */
bool elf_file__is_writable(const struct elf_file *file, uint64_t address, uint64_t size);
/* What to add to the file's addresses, given an executable mapping of it. */
bool elf_file__bias(const struct elf_file *file, uint64_t start, uint64_t offset, uint64_t *bias);
