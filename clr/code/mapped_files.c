#include "clr/code/mapped_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/maps.h"
#include "base/text.h"

#define PART_LIMIT 16384
#define PAGE 4096
#define HEADER_DISTANCE_LIMIT (16u << 20)
/* A single-file bundle aligns its assemblies this much, and not to pages. */
#define BUNDLE_ALIGNMENT 16

const struct mapped_part *mapped_files__find(const struct mapped_files *files, uint64_t address)
{
	vec_for_each(part, &files->parts) {
		if (part->start <= address && address < part->end)
			return part;
	}
	return NULL;
}

static size_t read_file(const struct mapped_files *files, uint64_t address, void *buffer,
			size_t size)
{
	const struct mapped_part *part = mapped_files__find(files, address);
	int fd = part ? file__open_in_root(files->root_fd, part->path) : -1;
	struct stat info;
	ssize_t count = 0;

	if (fd < 0)
		return 0;
	/* A deployment may have put another file at that path. */
	if (fstat(fd, &info) == 0 && info.st_ino == part->inode)
		count = pread(fd, buffer, MIN(size, part->end - address),
			      (off_t)(part->offset + address - part->start));
	close(fd);
	return MAX(count, 0);
}

static size_t read_either(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct mapped_files *files = container_of(memory, struct mapped_files, memory);
	size_t done = files->process->read(files->process, address, buffer, size);

	if (done == size || mapped_files__process_lives(files))
		return done;
	for (size_t count = 1; count && done < size; done += count)
		count = read_file(files, address + done, (char *)buffer + done, size - done);
	return done;
}

void mapped_files__init(struct mapped_files *files, pid_t pid, const struct memory *process,
			uint64_t witness)
{
	*files = (struct mapped_files){
		.memory.read = read_either,
		.process = process,
		.pid = pid,
		.witness = witness,
		.root_fd = file__open_proc(pid, "root", O_PATH | O_DIRECTORY),
		/* A container's volumes are unmounted with its last process, unless this is held.
		 */
		.mounts_fd = file__open_proc(pid, "ns/mnt", O_RDONLY),
		.noted_ns = INT64_MIN,
	};
}

static void forget_parts(struct mapped_files *files)
{
	vec_for_each(part, &files->parts) {
		if (part->first)
			free((char *)part->path);
	}
	files->parts.count = 0;
}

void mapped_files__free(struct mapped_files *files)
{
	forget_parts(files);
	vec__free(&files->parts);
	close_fd(&files->root_fd);
	close_fd(&files->mounts_fd);
}

bool mapped_files__process_lives(const struct mapped_files *files)
{
	uint8_t byte;

	return memory__read(files->process, files->witness, &byte, 1);
}

static void add_part(struct mapped_files *files, const struct mapping *mapping)
{
	const struct mapped_part *last =
		files->parts.count ? &files->parts.items[files->parts.count - 1] : NULL;
	bool first = !last || !text__equal(last->path, mapping->path);
	struct mapped_part part = {
		.start = mapping->start,
		.end = mapping->end,
		.offset = mapping->offset,
		.inode = mapping->inode,
		.executable = mapping->executable,
		.first = first,
		.path = first ? xstrdup(mapping->path) : last->path,
	};

	vec__push(&files->parts, part);
}

static bool may_be_assembly(const struct mapping *mapping)
{
	return mapping->inode && mapping->readable &&
	       !text__starts_with(mapping->path, "/memfd:") &&
	       !text__ends_with(mapping->path, ".so");
}

void mapped_files__note(struct mapped_files *files, int64_t ns)
{
	struct maps maps;

	if (files->noted_ns >= ns)
		return;
	files->noted_ns = clock__monotonic();
	/*
	 * If it still lives afterwards, then the list is whole, and is not a later process's. But
	 * it is empty once the first thread has exited, which in a crash is before the others have.
	 */
	if (maps__read(&maps, files->pid) == 0 && maps.all.count &&
	    mapped_files__process_lives(files)) {
		forget_parts(files);
		vec_for_each(mapping, &maps.all) {
			if (may_be_assembly(mapping) && files->parts.count < PART_LIMIT)
				add_part(files, mapping);
		}
	}
	maps__free(&maps);
}

uint64_t mapped_files__image_in(const struct mapped_files *files, const struct mapped_part *part)
{
	uint8_t page[PAGE];
	size_t size = files->memory.read(&files->memory, part->start, page, sizeof(page));
	struct pe_image image;

	for (size_t at = 0; at + 1 < size; at += BUNDLE_ALIGNMENT) {
		if (page[at] == 'M' && page[at + 1] == 'Z' &&
		    pe_image__read(&image, &files->memory, part->start + at))
			return part->start + at;
	}
	return 0;
}

static bool has_root(const struct mapped_files *files, uint64_t base, uint64_t root,
		     struct pe_image *image)
{
	return pe_image__read(image, &files->memory, base) && pe_image__metadata(image) == root;
}

static bool search_parts(const struct mapped_files *files, uint64_t root, struct pe_image *image)
{
	const struct mapped_part *part = mapped_files__find(files, root);

	for (int left = PE_SECTION_LIMIT; part && left; left--) {
		if (has_root(files, mapped_files__image_in(files, part), root, image))
			return true;
		part = part->first ? NULL : part - 1;
	}
	return false;
}

bool mapped_files__image_of(struct mapped_files *files, uint64_t root, struct pe_image *image)
{
	if (search_parts(files, root, image))
		return true;
	mapped_files__note(files, clock__monotonic());
	if (search_parts(files, root, image))
		return true;
	/* One that was loaded from bytes is a copy, which starts on a page. */
	for (uint64_t page = root - root % PAGE; page && root - page < HEADER_DISTANCE_LIMIT;
	     page -= PAGE)
		if (has_root(files, page, root, image))
			return true;
	return false;
}
