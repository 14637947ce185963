#include "base/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define MAPS_SIZE_LIMIT (64 << 20)
#define REOPEN_TRIES 3
#define DELETED_SUFFIX " (deleted)"

/* Reads a number that is followed by @separator, and steps over both. */
static bool take_number(char **at, int base, char separator, uint64_t *value)
{
	char *end;

	*value = strtoull(*at, &end, base);
	if (end == *at || *end != separator)
		return false;
	*at = end + 1;
	return true;
}

bool mapping__parse(struct mapping *mapping, char *at)
{
	uint64_t major, minor;

	if (!take_number(&at, 16, '-', &mapping->start) ||
	    !take_number(&at, 16, ' ', &mapping->end) || strnlen(at, 5) < 5)
		return false;
	mapping->readable = at[0] == 'r';
	mapping->writable = at[1] == 'w';
	mapping->executable = at[2] == 'x';
	mapping->shared = at[3] == 's';
	at += 5;
	if (!take_number(&at, 16, ' ', &mapping->offset) || !take_number(&at, 16, ':', &major) ||
	    !take_number(&at, 16, ' ', &minor))
		return false;
	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(at, &at, 10);

	at += strspn(at, " ");
	mapping->deleted = text__ends_with(at, DELETED_SUFFIX);
	if (mapping->deleted)
		at[strlen(at) - strlen(DELETED_SUFFIX)] = '\0';
	mapping->path = at;
	return true;
}

void maps__parse(struct maps *maps, char *text)
{
	struct mapping mapping;
	char *line;

	*maps = (struct maps){ .text = text };
	while ((line = strsep(&text, "\n")))
		if (mapping__parse(&mapping, line))
			vec__push(&maps->all, mapping);
}

int maps__read(struct maps *maps, pid_t pid)
{
	int fd = file__open_proc(pid, "maps", O_RDONLY);
	ssize_t length;
	char *text;

	*maps = (struct maps){ 0 };
	if (fd < 0)
		return fd;
	length = file__read_all(fd, MAPS_SIZE_LIMIT, &text);
	close(fd);
	if (length < 0)
		return (int)length;
	maps__parse(maps, text);
	return 0;
}

void maps__free(struct maps *maps)
{
	vec__free(&maps->all);
	free(maps->text);
	maps->text = NULL;
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *maps__find(const struct maps *maps, uint64_t address)
{
	if (!maps->all.count)
		return NULL;
	return bsearch(&address, maps->all.items, maps->all.count, sizeof(struct mapping),
		       compare_address);
}

bool mapping__is_double_mapped(const struct mapping *mapping)
{
	return text__starts_with(mapping->path, DOUBLE_MAPPER_PATH);
}

static int open_range(const struct mapping *mapping, pid_t pid)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	return file__open_regular(path);
}

int mapping__open(const struct mapping *mapping, pid_t pid)
{
	int fd = open_range(mapping, pid);

	/* An mprotect() changes the ranges, and a runtime that is starting patches its own code. */
	for (int try = 0; fd == -ENOENT && try < REOPEN_TRIES; try++) {
		const struct mapping *now;
		struct maps maps;
		bool is_same_file;

		maps__read(&maps, pid);
		now = maps__find(&maps, mapping->start);
		is_same_file =
			now && now->inode == mapping->inode && now->device == mapping->device;
		if (is_same_file)
			fd = open_range(now, pid);
		maps__free(&maps);
		if (!is_same_file)
			break;
	}
	return fd;
}
