#include "base/elf_file.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/vec.h"

#define HEADER_COUNT_LIMIT 4096
#define SECTION_NAMES_LIMIT (1u << 20)
#define NOTE_SIZE_LIMIT (64u << 10)

struct section {
	GElf_Shdr header;
	void *bytes; /* NULL until they are first needed */
};

struct elf_file {
	struct memory memory;
	int fd;
	uint64_t size;
	bool is_narrow; /* of 32 bits */
	int machine;
	struct cursor section_names;
	VEC(struct section) sections;
	VEC(GElf_Phdr) segments;
};

/* NULL unless all of it is in the file. */
static void *read_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	void *bytes;

	if (!size || offset > file->size || size > file->size - offset)
		return NULL;
	bytes = xcalloc(1, size);
	if (file__read_at(file->fd, offset, bytes, size) == 0)
		return bytes;
	free(bytes);
	return NULL;
}

/* An address, an offset or a size. */
static uint64_t take_word(const struct elf_file *file, struct cursor *from)
{
	return cursor__uint(from, file->is_narrow ? sizeof(Elf32_Addr) : sizeof(Elf64_Addr));
}

static void add_section(struct elf_file *file, struct cursor from)
{
	GElf_Shdr header;

	header.sh_name = cursor__u32(&from);
	header.sh_type = cursor__u32(&from);
	header.sh_flags = take_word(file, &from);
	header.sh_addr = take_word(file, &from);
	header.sh_offset = take_word(file, &from);
	header.sh_size = take_word(file, &from);
	header.sh_link = cursor__u32(&from);
	header.sh_info = cursor__u32(&from);
	header.sh_addralign = take_word(file, &from);
	header.sh_entsize = take_word(file, &from);
	vec__push(&file->sections, (struct section){ header });
}

static void add_segment(struct elf_file *file, struct cursor from)
{
	GElf_Phdr segment = { .p_type = cursor__u32(&from) };

	if (!file->is_narrow)
		segment.p_flags = cursor__u32(&from);
	segment.p_offset = take_word(file, &from);
	segment.p_vaddr = take_word(file, &from);
	segment.p_paddr = take_word(file, &from);
	segment.p_filesz = take_word(file, &from);
	segment.p_memsz = take_word(file, &from);
	if (file->is_narrow)
		segment.p_flags = cursor__u32(&from);
	if (segment.p_type == PT_LOAD)
		vec__push(&file->segments, segment);
}

static void read_table(struct elf_file *file, uint64_t offset, size_t count, size_t entry_size,
		       void (*add)(struct elf_file *file, struct cursor from))
{
	uint8_t *table = read_part(file, offset, count * entry_size);

	for (size_t i = 0; table && i < count; i++)
		add(file, cursor__over(table + i * entry_size, entry_size));
	free(table);
}

static struct section *section_at(const struct elf_file *file, size_t index)
{
	return index < file->sections.count ? &file->sections.items[index] : NULL;
}

/* Empty unless @section, which may be NULL, is stored as it is and within @limit. */
static struct cursor bytes_of(const struct elf_file *file, struct section *section, uint64_t limit)
{
	if (!section || section->header.sh_type == SHT_NOBITS ||
	    (section->header.sh_flags & SHF_COMPRESSED) || section->header.sh_size > limit)
		return (struct cursor){ 0 };
	if (!section->bytes)
		section->bytes =
			read_part(file, section->header.sh_offset, section->header.sh_size);
	return cursor__over(section->bytes, section->header.sh_size);
}

static bool read_headers(struct elf_file *file)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct cursor from = cursor__over(bytes, sizeof(bytes));
	uint64_t segments_at, sections_at;
	size_t segment_count, section_count;

	if (file__read_at(file->fd, 0, bytes, sizeof(bytes)) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0 || bytes[EI_DATA] != ELFDATA2LSB ||
	    (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64))
		return false;
	file->is_narrow = bytes[EI_CLASS] == ELFCLASS32;
	cursor__seek(&from, offsetof(Elf64_Ehdr, e_machine));
	file->machine = cursor__u16(&from);
	cursor__u32(&from);	/* e_version */
	take_word(file, &from); /* e_entry */
	segments_at = take_word(file, &from);
	sections_at = take_word(file, &from);
	cursor__u64(&from); /* e_flags, e_ehsize and e_phentsize */
	segment_count = cursor__u16(&from);
	cursor__u16(&from); /* e_shentsize */
	section_count = cursor__u16(&from);
	/* A count of 0 with a table means that the true count is larger, and stored elsewhere. */
	if (MAX(segment_count, section_count) > HEADER_COUNT_LIMIT ||
	    (!section_count && sections_at))
		return false;

	read_table(file, segments_at, segment_count,
		   file->is_narrow ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr), add_segment);
	read_table(file, sections_at, section_count,
		   file->is_narrow ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr), add_section);
	file->section_names =
		bytes_of(file, section_at(file, cursor__u16(&from)), SECTION_NAMES_LIMIT);
	return true;
}

static size_t read_memory(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	return elf_file__read(container_of(memory, struct elf_file, memory), address, buffer, size);
}

const struct memory *elf_file__memory(const struct elf_file *file)
{
	return &file->memory;
}

struct elf_file *elf_file__open(int fd)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));
	struct stat info;

	file->memory.read = read_memory;
	file->fd = fd;
	if (fstat(fd, &info) == 0)
		file->size = info.st_size;
	if (read_headers(file))
		return file;
	elf_file__close(file);
	return NULL;
}

void elf_file__close(struct elf_file *file)
{
	if (!file)
		return;
	close_fd(&file->fd);
	vec_for_each(section, &file->sections)
		free(section->bytes);
	vec__free(&file->sections);
	vec__free(&file->segments);
	free(file);
}

int elf_file__machine(const struct elf_file *file)
{
	return file->machine;
}

static bool has_string_at(const struct cursor *strings, uint64_t at, const char *wanted)
{
	struct cursor text = cursor__slice(strings, at, strlen(wanted) + 1);

	return !text.failed && memcmp(text.data, wanted, text.size) == 0;
}

static struct section *find_section(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections)
		if (has_string_at(&file->section_names, section->header.sh_name, name))
			return section;
	return NULL;
}

bool elf_file__section_header(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	const struct section *found = find_section(file, name);

	if (found)
		*header = found->header;
	return found != NULL;
}

bool elf_file__section(struct elf_file *file, const char *name, struct elf_section *section)
{
	struct section *found = find_section(file, name);
	struct cursor bytes = bytes_of(file, found, ELF_SECTION_SIZE_LIMIT);

	if (!found || !bytes.size)
		return false;
	*section = (struct elf_section){ found->header.sh_addr, bytes };
	return true;
}

static bool take_symbol(const struct elf_file *file, struct cursor *table, Elf64_Sym *symbol)
{
	const void *entry =
		cursor__take(table, file->is_narrow ? sizeof(Elf32_Sym) : sizeof(*symbol));
	Elf32_Sym narrow;

	if (entry && file->is_narrow) {
		memcpy(&narrow, entry, sizeof(narrow));
		*symbol = (Elf64_Sym){ narrow.st_name, .st_shndx = narrow.st_shndx,
				       .st_value = narrow.st_value };
	} else if (entry) {
		memcpy(symbol, entry, sizeof(*symbol));
	}
	return entry != NULL;
}

bool elf_file__export_extent(const struct elf_file *file, const char *name, uint64_t *address,
			     uint64_t *size)
{
	struct section *table = find_section(file, ".dynsym");
	struct cursor symbols, names;
	Elf64_Sym symbol;

	if (!table)
		return false;
	symbols = bytes_of(file, table, ELF_SECTION_SIZE_LIMIT);
	names = bytes_of(file, section_at(file, table->header.sh_link), ELF_SECTION_SIZE_LIMIT);
	while (take_symbol(file, &symbols, &symbol)) {
		if (symbol.st_shndx == SHN_UNDEF || !has_string_at(&names, symbol.st_name, name))
			continue;
		if (address)
			*address = symbol.st_value;
		*size = symbol.st_size;
		return true;
	}
	return false;
}

bool elf_file__export(const struct elf_file *file, const char *name, uint64_t *address)
{
	return elf_file__export_extent(file, name, address, &(uint64_t){ 0 });
}

bool elf_file__build_id(const struct elf_file *file, char hex[ELF_BUILD_ID_SIZE])
{
	struct cursor note =
		bytes_of(file, find_section(file, ".note.gnu.build-id"), NOTE_SIZE_LIMIT);
	uint32_t name_size = cursor__u32(&note), size = cursor__u32(&note);
	uint32_t type = cursor__u32(&note);
	const uint8_t *id;

	cursor__take(&note, name_size);
	id = cursor__take(&note, size);
	if (!id || type != NT_GNU_BUILD_ID || name_size != sizeof(ELF_NOTE_GNU) || !size ||
	    size > ELF_BUILD_ID_SIZE / 2)
		return false;
	for (size_t i = 0; i < size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	return true;
}

static const GElf_Phdr *segment_holding(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments)
		if (address - segment->p_vaddr < segment->p_filesz)
			return segment;
	return NULL;
}

bool elf_file__offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = segment_holding(file, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment != NULL;
}

size_t elf_file__read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	const GElf_Phdr *segment = segment_holding(file, address);
	uint64_t into;

	if (!segment)
		return 0;
	into = address - segment->p_vaddr;
	size = MIN(size, segment->p_filesz - into);
	return file__read_at(file->fd, segment->p_offset + into, buffer, size) ? 0 : size;
}

bool elf_file__is_writable(const struct elf_file *file, uint64_t address, uint64_t size)
{
	vec_for_each(segment, &file->segments)
		if ((segment->p_flags & PF_W) && size <= segment->p_memsz &&
		    address - segment->p_vaddr <= segment->p_memsz - size)
			return true;
	return false;
}

bool elf_file__bias(const struct elf_file *file, uint64_t start, uint64_t offset, uint64_t *bias)
{
	const uint64_t page_mask = ~(getpagesize() - 1ULL);

	/* Segments can share a page of the file, so the offset alone does not tell them apart. */
	vec_for_each(segment, &file->segments) {
		if (!(segment->p_flags & PF_X) || offset < (segment->p_offset & page_mask) ||
		    offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = start - offset + segment->p_offset - segment->p_vaddr;
		return true;
	}
	return false;
}
