#include "clr/code/images.h"

#include <limits.h>

#include "base/clock.h"
#include "base/text.h"
#include "clr/metadata/pe_image.h"

#define IMAGE_LIMIT 4096
#define ASSEMBLY_LIMIT 1024
#define SEARCH_AGAIN_NS (5 * NS_PER_SEC)

/* Any other file may be a single-file bundle, with many assemblies in it. */
static bool may_hold(const struct mapped_part *part, const char *name)
{
	const char *file = basename(part->path);

	if (text__ends_with(file, ".dll"))
		return text__starts_with(file, name) && text__equal(file + strlen(name), ".dll");
	return !part->executable;
}

static struct metadata *search_assembly(struct mapped_files *files, const char *name,
					uint64_t *root)
{
	vec_for_each(part, &files->parts) {
		struct metadata *metadata;
		struct pe_image image;

		if (!may_hold(part, name) ||
		    !pe_image__read(&image, &files->memory, mapped_files__image_in(files, part)))
			continue;
		*root = pe_image__metadata(&image);
		metadata = metadata__read(&files->memory, *root);
		if (metadata && text__equal(metadata__assembly_name(metadata), name))
			return metadata;
		metadata__unref(metadata);
	}
	return NULL;
}

static struct named_assembly *find_named(struct images *images, const char *name)
{
	vec_for_each(assembly, &images->assemblies) {
		if (text__equal(assembly->name, name))
			return assembly;
	}
	if (images->assemblies.count == ASSEMBLY_LIMIT || strlen(name) > NAME_MAX)
		return NULL;
	vec__push(&images->assemblies, (struct named_assembly){ .name = xstrdup(name) });
	return &images->assemblies.items[images->assemblies.count - 1];
}

static const struct metadata *find_assembly(struct assembly_finder *finder, const char *name)
{
	struct images *images = container_of(finder, struct images, finder);
	struct named_assembly *assembly = find_named(images, name);
	int64_t now = clock__monotonic();

	if (!assembly)
		return NULL;
	if (!assembly->metadata &&
	    (!assembly->searched_ns || now - assembly->searched_ns > SEARCH_AGAIN_NS)) {
		assembly->searched_ns = now;
		mapped_files__note(images->files, now);
		assembly->metadata = search_assembly(images->files, name, &assembly->root);
	}
	return assembly->metadata;
}

void images__init(struct images *images, struct mapped_files *files)
{
	*images = (struct images){ .finder.find = find_assembly, .files = files };
}

void images__free(struct images *images)
{
	vec_for_each(known, &images->known)
		ready_to_run__free(known->image);
	vec_for_each(assembly, &images->assemblies) {
		free(assembly->name);
		metadata__unref(assembly->metadata);
	}
	vec__free(&images->known);
	vec__free(&images->assemblies);
}

/* The headers are the nearest earlier part of the same file that has any. */
static uint64_t search_base(const struct mapped_files *files, uint64_t address)
{
	const struct mapped_part *part = mapped_files__find(files, address);
	uint64_t base = 0;

	if (!part || !part->executable)
		return 0;
	for (int left = PE_SECTION_LIMIT; !base && !part->first && left; left--)
		base = mapped_files__image_in(files, --part);
	return base;
}

static struct ready_to_run *open_image(struct images *images, uint64_t base)
{
	struct known_image added = { .base = base };

	vec_for_each(known, &images->known) {
		if (known->base == base)
			return known->image;
	}
	if (!base || images->known.count == IMAGE_LIMIT)
		return NULL;
	added.image = ready_to_run__read(&images->files->memory, base, &images->finder);
	vec__push(&images->known, added);
	return added.image;
}

struct ready_to_run *images__known(const struct images *images, uint64_t address)
{
	vec_for_each(known, &images->known) {
		if (known->image && ready_to_run__contains(known->image, address))
			return known->image;
	}
	return NULL;
}

bool images__find(struct images *images, uint64_t base, uint64_t address, struct found_code *found)
{
	struct ready_to_run *image =
		open_image(images, base ?: search_base(images->files, address));

	return image && ready_to_run__find(image, address, found);
}

bool images__find_il(struct images *images, uint64_t address, struct il_position *position)
{
	struct ready_to_run *image = images__known(images, address);

	if (!image || !ready_to_run__find_il(image, address, position))
		return false;
	vec_for_each(assembly, &images->assemblies) {
		if (!position->root && assembly->metadata == position->metadata)
			position->root = assembly->root;
	}
	return position->root;
}
