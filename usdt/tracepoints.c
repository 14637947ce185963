/* The table of LTTng tracepoints, which every runtime from 3.1 on carries even when stripped. */
#include "usdt/locate.h"

#define NO_FIELD SIZE_MAX

/* Offsets within a tracepoint. */
struct layout {
	const char *pointers_section;
	size_t provider, name, state, probes;
};

static const struct layout layouts[] = {
	/* Up to lttng-ust 2.12, as in Microsoft's builds. The name is "provider:event". */
	{ "__tracepoints_ptrs", NO_FIELD, 0, 8, 16 },
	{ "lttng_ust_tracepoints_ptrs", 8, 16, LTTNG_2_13_STATE, 32 },
};

struct relocation {
	uint64_t where, target;
};

struct reader {
	struct elf_file *file;
	VEC(struct relocation) relocations;
};

static int compare_relocations(const void *a, const void *b)
{
	const struct relocation *x = a, *y = b;

	return (x->where > y->where) - (x->where < y->where);
}

static void read_relocations(struct reader *reader)
{
	struct elf_section section;
	bool sorted = true;

	if (!elf_file__section(reader->file, ".rela.dyn", &section))
		return;
	while (cursor__left(&section.bytes) >= sizeof(Elf64_Rela)) {
		uint64_t where = cursor__u64(&section.bytes);
		uint64_t info = cursor__u64(&section.bytes);
		uint64_t target = cursor__u64(&section.bytes);
		size_t count = reader->relocations.count;

		if (ELF64_R_TYPE(info) != code_relative_relocation)
			continue;
		sorted &= !count || reader->relocations.items[count - 1].where <= where;
		vec__push(&reader->relocations, (struct relocation){ where, target });
	}
	if (!sorted)
		vec__sort(&reader->relocations, compare_relocations);
}

static uint64_t read_pointer(const struct reader *reader, uint64_t address)
{
	const struct relocation key = { .where = address }, *found = NULL;
	uint64_t in_place = 0;

	if (reader->relocations.count)
		found = bsearch(&key, reader->relocations.items, reader->relocations.count,
				sizeof(key), compare_relocations);
	if (found)
		return found->target;
	/* Packed relocations (RELR) keep the target in the word itself. */
	elf_file__read(reader->file, address, &in_place, sizeof(in_place));
	return in_place;
}

static bool read_string(const struct reader *reader, uint64_t pointer, char *out, size_t size)
{
	size_t count = elf_file__read(reader->file, read_pointer(reader, pointer), out, size);

	return memchr(out, '\0', count) != NULL;
}

static bool read_name(const struct reader *reader, const struct layout *layout, uint64_t tracepoint,
		      struct usdt_site *site)
{
	char provider[2 * USDT_NAME_SIZE], event[USDT_NAME_SIZE], *colon;

	if (layout->provider != NO_FIELD)
		return read_string(reader, tracepoint + layout->provider, provider,
				   sizeof(provider)) &&
		       read_string(reader, tracepoint + layout->name, event, sizeof(event)) &&
		       usdt_site__name(site, provider, event);

	if (!read_string(reader, tracepoint + layout->name, provider, sizeof(provider)))
		return false;
	colon = strchr(provider, ':');
	if (colon)
		*colon = '\0';
	return colon && usdt_site__name(site, provider, colon + 1);
}

static void collect_layout(struct usdt_sites *sites, const struct reader *reader,
			   const struct layout *layout)
{
	GElf_Shdr table;

	if (!elf_file__section_header(reader->file, layout->pointers_section, &table))
		return;
	for (size_t i = 0; i < MIN(table.sh_size / sizeof(uint64_t), USDT_SITE_LIMIT); i++) {
		uint64_t tracepoint = read_pointer(reader, table.sh_addr + i * sizeof(uint64_t));
		struct usdt_site site = {
			.state = tracepoint + layout->state,
			.session_probes = tracepoint + layout->probes,
		};

		if (!read_name(reader, layout, tracepoint, &site) || site.state % sizeof(int) ||
		    !elf_file__offset_of(reader->file, site.state, &site.state_offset))
			continue;
		vec__push(&sites->all, site);
	}
}

void tracepoints__collect(struct usdt_sites *sites, struct elf_file *file)
{
	struct reader reader = { .file = file };

	read_relocations(&reader);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		collect_layout(sites, &reader, &layouts[i]);
	vec__free(&reader.relocations);
}
