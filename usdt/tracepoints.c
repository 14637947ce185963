/* The LTTng tracepoints, which every runtime from 3.1 on carries even when stripped. */
#include "usdt/locate.h"

#define NO_FIELD SIZE_MAX
#define SECTION_SIZE_LIMIT ((uint64_t)USDT_SITE_LIMIT * 128)

/* Offsets within a tracepoint. */
struct layout {
	const char *section;
	size_t provider, name, state, probes;
};

static const struct layout layouts[] = {
	/* Up to lttng-ust 2.12, as in Microsoft's builds. The name is "provider:event". */
	{ "__tracepoints", NO_FIELD, 0, 8, 16 },
	{ "lttng_ust_tracepoints", 8, 16, LTTNG_2_13_STATE, 32 },
};

struct relocation {
	uint64_t where, target;
};

struct reader {
	struct elf_file *file;
	struct elf_section tracepoints;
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
	const struct elf_section *section = &reader->tracepoints;
	struct cursor in_place =
		cursor__slice(&section->bytes, address - section->address, sizeof(uint64_t));

	if (reader->relocations.count)
		found = bsearch(&key, reader->relocations.items, reader->relocations.count,
				sizeof(key), compare_relocations);
	/* Packed relocations (RELR) keep the target in the word itself. */
	return found ? found->target : cursor__u64(&in_place);
}

static bool read_string(const struct reader *reader, uint64_t pointer, char *out, size_t size)
{
	uint64_t string = read_pointer(reader, pointer);
	size_t count = string ? elf_file__read(reader->file, string, out, size) : 0;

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

/*
 * .NET 11 is linked without LTTng's table of pointers to the tracepoints, and their size varies
 * with LTTng's version and the compiler. So each word is tried as the start of one.
 */
static void collect_layout(struct usdt_sites *sites, struct reader *reader,
			   const struct layout *layout)
{
	size_t size;

	if (!elf_file__section(reader->file, layout->section, &reader->tracepoints))
		return;
	size = MIN(reader->tracepoints.bytes.size, SECTION_SIZE_LIMIT);
	for (size_t at = 0; at < size && sites->all.count < USDT_SITE_LIMIT;
	     at += sizeof(uint64_t)) {
		uint64_t tracepoint = reader->tracepoints.address + at;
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
