#include "clr/code/ready_to_run.h"

#include "base/vec.h"
#include "clr/code/entry_points.h"
#include "clr/code/native_format.h"
#include "clr/code/runtime_function.h"
#include "clr/metadata/pe_image.h"

#define READY_TO_RUN_MAGIC 0x00525452
#define SECTION_LIMIT 64
#define COMPONENT_LIMIT 4096
#define VERSION(major, minor) ((major) << 16 | (minor))

enum section_type {
	SECTION_RUNTIME_FUNCTIONS = 102,
	SECTION_METHOD_ENTRY_POINTS = 103,
	SECTION_DEBUG_INFO = 105,
	SECTION_INSTANCE_ENTRY_POINTS = 109,
	SECTION_MANIFEST_METADATA = 112,
	SECTION_COMPONENT_ASSEMBLIES = 115,
	SECTION_HOT_COLD_MAP = 120,
};

struct core_header {
	uint32_t flags, count;
	struct section {
		uint32_t type, address, size;
	} sections[SECTION_LIMIT];
};

struct ready_to_run {
	struct module_finder modules;
	struct assembly_finder *assemblies;
	struct pe_image pe;
	uint32_t version;
	struct metadata *metadata; /* NULL in a composite image */
	struct metadata *manifest;
	struct shared_bytes *functions, *instances, *hot_cold;
	struct section unread_debug_info; /* it is large, and only lines need it */
	struct shared_bytes *debug_info;
	/* The method entry points of each assembly in the image; NULL for one that has none. */
	VEC(struct shared_bytes *) components;
};

static bool read_core_header(const struct pe_image *pe, uint64_t at, struct core_header *header)
{
	return memory__read(pe->memory, pe->base + at, header, 8) &&
	       header->count <= SECTION_LIMIT &&
	       memory__read(pe->memory, pe->base + at + 8, header->sections,
			    header->count * sizeof(struct section));
}

static struct section find_section(const struct core_header *header, enum section_type type)
{
	for (uint32_t i = 0; i < header->count; i++) {
		if (header->sections[i].type == type)
			return header->sections[i];
	}
	return (struct section){ 0 };
}

static struct shared_bytes *read_section(const struct pe_image *pe,
					 const struct core_header *header, enum section_type type,
					 shared_parse_fn parse)
{
	struct section section = find_section(header, type);

	return shared_bytes__read(pe->memory, pe->base + section.address, section.size, parse);
}

static size_t add_component(struct ready_to_run *image, const struct core_header *header)
{
	vec__push(&image->components, read_section(&image->pe, header, SECTION_METHOD_ENTRY_POINTS,
						   entry_points__parse_methods));
	return find_section(header, SECTION_METHOD_ENTRY_POINTS).size;
}

static void read_components(struct ready_to_run *image, struct section table)
{
	struct {
		uint32_t cli_header, cli_header_size, core_header, core_header_size;
	} entry;
	size_t count = MIN(table.size / sizeof(entry), COMPONENT_LIMIT), total = 0;
	struct core_header header;

	for (size_t i = 0; i < count && total < (64u << 20); i++) {
		if (!memory__read(image->pe.memory,
				  image->pe.base + table.address + i * sizeof(entry), &entry,
				  sizeof(entry)) ||
		    !read_core_header(&image->pe, entry.core_header, &header))
			return;
		total += add_component(image, &header);
	}
}

static const struct metadata *find_reference(const struct ready_to_run *image,
					     const struct metadata *referrer, uint32_t row)
{
	if (!referrer || !row || row > metadata__rows(referrer, TABLE_ASSEMBLY_REF))
		return NULL;
	return image->assemblies->find(image->assemblies,
				       metadata__assembly_ref_name(referrer, row));
}

/* An index counts the assembly's own references, then the manifest itself, then its references. */
static const struct metadata *find_module(struct module_finder *finder, uint32_t index)
{
	struct ready_to_run *image = container_of(finder, struct ready_to_run, modules);
	uint32_t own = image->metadata ? metadata__rows(image->metadata, TABLE_ASSEMBLY_REF) : 0;

	if (index <= own)
		return index ? find_reference(image, image->metadata, index) : image->metadata;
	index -= own;
	if (image->version >= VERSION(6, 3) && !--index)
		return image->manifest;
	return find_reference(image, image->manifest, index);
}

struct ready_to_run *ready_to_run__read(const struct memory *memory, uint64_t base,
					struct assembly_finder *assemblies)
{
	struct {
		uint32_t magic;
		uint16_t major, minor;
	} start;
	struct ready_to_run *image;
	struct core_header header;
	struct section section;
	struct pe_image pe;
	uint64_t at;

	if (!pe_image__read(&pe, memory, base))
		return NULL;
	at = pe_image__ready_to_run(&pe);
	if (!memory__read(memory, base + at, &start, sizeof(start)) ||
	    start.magic != READY_TO_RUN_MAGIC ||
	    !read_core_header(&pe, at + sizeof(start), &header))
		return NULL;

	image = xcalloc(1, sizeof(*image));
	image->modules.find = find_module;
	image->assemblies = assemblies;
	image->pe = pe;
	image->version = VERSION((uint32_t)start.major, start.minor);
	image->functions = read_section(&pe, &header, SECTION_RUNTIME_FUNCTIONS, NULL);
	image->hot_cold = read_section(&pe, &header, SECTION_HOT_COLD_MAP, NULL);
	image->instances = read_section(&pe, &header, SECTION_INSTANCE_ENTRY_POINTS,
					entry_points__parse_instances);
	image->unread_debug_info = find_section(&header, SECTION_DEBUG_INFO);
	section = find_section(&header, SECTION_MANIFEST_METADATA);
	image->manifest = metadata__read(memory, base + section.address);
	section = find_section(&header, SECTION_COMPONENT_ASSEMBLIES);
	if (section.size) {
		read_components(image, section);
	} else {
		image->metadata = metadata__read(memory, pe_image__metadata(&pe));
		add_component(image, &header);
	}
	return image;
}

void ready_to_run__free(struct ready_to_run *image)
{
	if (!image)
		return;
	vec_for_each(component, &image->components)
		shared_bytes__unref(*component);
	vec__free(&image->components);
	shared_bytes__unref(image->functions);
	shared_bytes__unref(image->instances);
	shared_bytes__unref(image->hot_cold);
	shared_bytes__unref(image->debug_info);
	metadata__unref(image->metadata);
	metadata__unref(image->manifest);
	free(image);
}

bool ready_to_run__contains(const struct ready_to_run *image, uint64_t address)
{
	return address - image->pe.base < image->pe.size;
}

uint64_t ready_to_run__code_after(const struct ready_to_run *image, uint64_t address)
{
	for (size_t i = 0; i < image->pe.section_count; i++) {
		uint64_t start = image->pe.base + image->pe.sections[i].address;

		if (image->pe.sections[i].executable && start > address)
			return start;
	}
	return UINT64_MAX;
}

/* Rarely run parts of methods may lie after all others, in pairs of a cold and a hot function. */
static uint32_t hot_function(const struct ready_to_run *image, uint32_t function)
{
	struct cursor pairs = image->hot_cold ? image->hot_cold->bytes : (struct cursor){ 0 };
	uint32_t hot = function;

	while (cursor__left(&pairs) >= 8 && cursor__u32(&pairs) <= function)
		hot = cursor__u32(&pairs);
	return hot;
}

static const struct entry_point *find_entry(const struct shared_bytes *table, uint32_t function)
{
	return table ? entry_points__find(table->parsed, function) : NULL;
}

static struct signature instance_at(struct ready_to_run *image, uint32_t at)
{
	struct signature signature = {
		.bytes = image->instances->bytes,
		.metadata = image->metadata,
		.modules = &image->modules,
	};

	/* A composite image leaves out the module of a primitive type's method. */
	if (!signature.metadata)
		signature.metadata =
			image->assemblies->find(image->assemblies, "System.Private.CoreLib");
	cursor__seek(&signature.bytes, at);
	return signature;
}

/*
 * A funclet has no entry point: it belongs to the nearest function before it that has one. Sets
 * *@component to its assembly's number, from 1, or to 0 for a generic instance.
 */
static const struct entry_point *find_method(const struct ready_to_run *image, uint32_t function,
					     uint32_t *component)
{
	uint32_t hot = hot_function(image, function);
	const struct entry_point *best = find_entry(image->instances, hot);

	*component = 0;
	for (uint32_t i = 0; i < image->components.count; i++) {
		const struct entry_point *entry = find_entry(image->components.items[i], hot);

		if (entry && (!best || entry->function > best->function)) {
			best = entry;
			*component = i + 1;
		}
	}
	return best;
}

static const struct metadata *component_metadata(const struct ready_to_run *image,
						 uint32_t component)
{
	return image->metadata ?: find_reference(image, image->manifest, component);
}

static void describe(struct ready_to_run *image, uint32_t function, struct found_code *found)
{
	uint32_t component;
	const struct entry_point *entry = find_method(image, function, &component);
	struct signature instance;

	if (!entry)
		return;
	found->code.funclet = entry->function != function;
	if (component) {
		signature__describe_method(component_metadata(image, component), TABLE_METHOD_DEF,
					   entry->method, &found->method);
	} else {
		instance = instance_at(image, entry->method);
		entry_points__describe_instance(&instance, &found->method);
	}
}

static const struct runtime_function *list_functions(const struct ready_to_run *image,
						     size_t *count)
{
	*count = image->functions->bytes.size / sizeof(struct runtime_function);
	return (const struct runtime_function *)image->functions->bytes.data;
}

static uint64_t end_of(const struct ready_to_run *image, const struct runtime_function *function)
{
	return runtime_function__end(function, image->pe.memory, image->pe.base);
}

bool ready_to_run__find(struct ready_to_run *image, uint64_t address, struct found_code *found)
{
	uint64_t base = image->pe.base, relative = address - base, low, high;
	const struct pe_section *section = pe_image__section(&image->pe, relative);
	const struct runtime_function *functions;
	size_t count, next;

	if (!section || !section->executable || !image->functions)
		return false;
	functions = list_functions(image, &count);
	next = runtime_functions__after(functions, count, relative);
	low = next ? end_of(image, &functions[next - 1]) : section->address;
	if (next && relative < low) {
		found_code__set(found, MANAGED_READY_TO_RUN, base + functions[next - 1].begin,
				base + low);
		describe(image, next - 1, found);
		return true;
	}
	/* Between the functions lie the thunks through which they call other code. */
	high = next < count ? functions[next].begin : (uint64_t)section->address + section->size;
	found_code__set(found, MANAGED_STUB, base + low, base + high);
	return true;
}

static enum debug_encoding encoding_of(const struct ready_to_run *image)
{
	if (image->version < VERSION(16, 0))
		return DEBUG_NIBBLES;
	return image->version < VERSION(17, 0) ? DEBUG_PACKED : DEBUG_CHUNKED;
}

static bool look_up_il(struct ready_to_run *image, uint32_t function, uint64_t native_offset,
		       struct il_range *range)
{
	struct section *unread = &image->unread_debug_info;
	struct debug_extent map;
	struct cursor info;
	uint64_t at, back;

	if (unread->size)
		image->debug_info = shared_bytes__read(
			image->pe.memory, image->pe.base + unread->address, unread->size, NULL);
	unread->size = 0;
	info = image->debug_info ? image->debug_info->bytes : (struct cursor){ 0 };
	if (!native_format__seek_element(&info, function))
		return false;
	/* Methods with equal records share the first, and say how far back that is. */
	at = info.at;
	back = native_format__unsigned(&info);
	at = back ? at - back : info.at;
	info = cursor__slice(&info, at, info.size - at);
	map = debug_info__find_map(info, encoding_of(image));
	return debug_info__look_up(cursor__slice(&info, map.at, map.size), encoding_of(image),
				   native_offset, range);
}

bool ready_to_run__find_il(struct ready_to_run *image, uint64_t address,
			   struct il_position *position)
{
	uint64_t relative = address - image->pe.base;
	const struct runtime_function *functions;
	const struct entry_point *entry;
	struct method_row method;
	uint32_t component;
	size_t count, next;

	if (!image->functions)
		return false;
	functions = list_functions(image, &count);
	next = runtime_functions__after(functions, count, relative);
	/* Offsets in a cold part count from the end of the hot one, and are not followed. */
	if (!next || relative >= end_of(image, &functions[next - 1]) ||
	    hot_function(image, next - 1) != next - 1)
		return false;
	entry = find_method(image, next - 1, &component);
	if (!entry)
		return false;
	if (component) {
		method = (struct method_row){ component_metadata(image, component),
					      TABLE_METHOD_DEF, entry->method };
	} else {
		struct signature instance = instance_at(image, entry->method);

		method = entry_points__instance_row(&instance);
	}
	if (!method.metadata || method.table != TABLE_METHOD_DEF || !method.row)
		return false;
	*position = (struct il_position){ method.metadata, .row = token__row(method.row) };
	if (method.metadata == image->metadata)
		position->root = pe_image__metadata(&image->pe);
	return look_up_il(image, entry->function, relative - functions[entry->function].begin,
			  &position->range);
}
