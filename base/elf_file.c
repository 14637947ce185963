#include "base/elf_file.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

#define HEADER_COUNT_LIMIT 4096
#define NOTE_SIZE_LIMIT (64u << 10)
#define PAGE_MASK_4K (~0xfffULL)

struct elf_file {
	int fd;
	Elf *elf;
	int machine;
	size_t section_names;
	VEC(GElf_Phdr) segments;
};

/* libelf allocates for every header that a file claims to have, so look before it does. */
static bool has_plausible_header(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (file__read_at(fd, 0, &header, sizeof(header)) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	/* A count of 0 with a table means that the true count is larger, and stored elsewhere. */
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shnum || !header.narrow.e_shoff;
	return header.wide.e_shnum || !header.wide.e_shoff;
}

static bool is_small_enough(Elf_Scn *section, uint64_t limit)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && header.sh_size <= limit;
}

struct elf_file *elf_file__open(int fd)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));
	GElf_Ehdr header;
	GElf_Phdr segment;

	file->fd = fd;
	elf_version(EV_CURRENT);
	if (fd >= 0 && has_plausible_header(fd))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &header) ||
	    header.e_phnum > HEADER_COUNT_LIMIT) {
		elf_file__close(file);
		return NULL;
	}

	file->machine = header.e_machine;
	if (elf_getshdrstrndx(file->elf, &file->section_names) ||
	    !is_small_enough(elf_getscn(file->elf, file->section_names), ELF_SECTION_SIZE_LIMIT))
		file->section_names = SHN_UNDEF;
	for (int i = 0; i < header.e_phnum; i++)
		if (gelf_getphdr(file->elf, i, &segment) && segment.p_type == PT_LOAD)
			vec__push(&file->segments, segment);
	return file;
}

void elf_file__close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close_fd(&file->fd);
	vec__free(&file->segments);
	free(file);
}

Elf *elf_file__handle(const struct elf_file *file)
{
	return file->elf;
}

int elf_file__machine(const struct elf_file *file)
{
	return file->machine;
}

static Elf_Scn *find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) &&
		    text__equal(elf_strptr(file->elf, file->section_names, header->sh_name), name))
			return section;
	return NULL;
}

bool elf_file__section_header(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	return find_section(file, name, header) != NULL;
}

bool elf_file__section(struct elf_file *file, const char *name, struct elf_section *section)
{
	GElf_Shdr header;
	Elf_Scn *found = find_section(file, name, &header);
	Elf_Data *data;

	if (!found || header.sh_size > ELF_SECTION_SIZE_LIMIT)
		return false;
	data = elf_rawdata(found, NULL);
	if (!data || !data->d_buf)
		return false;
	section->address = header.sh_addr;
	section->bytes = cursor__over(data->d_buf, data->d_size);
	return true;
}

bool elf_file__export(const struct elf_file *file, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Scn *table = find_section(file, ".dynsym", &header);
	Elf_Data *symbols;
	GElf_Sym symbol;

	if (!table || header.sh_size > ELF_SECTION_SIZE_LIMIT ||
	    !is_small_enough(elf_getscn(file->elf, header.sh_link), ELF_SECTION_SIZE_LIMIT))
		return false;
	symbols = elf_getdata(table, NULL);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF ||
		    !text__equal(elf_strptr(file->elf, header.sh_link, symbol.st_name), name))
			continue;
		if (address)
			*address = symbol.st_value;
		return true;
	}
	return false;
}

bool elf_file__build_id(const struct elf_file *file, char hex[ELF_BUILD_ID_SIZE])
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(file, ".note.gnu.build-id", &header);
	size_t name_at, id_at;
	Elf_Data *data;
	GElf_Nhdr note;

	if (!section || header.sh_size > NOTE_SIZE_LIMIT)
		return false;
	data = elf_getdata(section, NULL);
	if (!data || !gelf_getnote(data, 0, &note, &name_at, &id_at) ||
	    note.n_type != NT_GNU_BUILD_ID || !note.n_descsz ||
	    note.n_descsz > ELF_BUILD_ID_SIZE / 2)
		return false;
	for (size_t i = 0; i < note.n_descsz; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)data->d_buf)[id_at + i]);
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
	/* Segments can share a page of the file, so the offset alone does not tell them apart. */
	vec_for_each(segment, &file->segments) {
		if (!(segment->p_flags & PF_X) || offset < (segment->p_offset & PAGE_MASK_4K) ||
		    offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = start - offset + segment->p_offset - segment->p_vaddr;
		return true;
	}
	return false;
}
