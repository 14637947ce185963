#include "perfmap/symbol_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "clr/metadata/method_name.h"

#define RANGE_LIMIT 131072

void symbol_file__add(struct code_map *map, uint64_t start, uint64_t size, const char *name,
		      int64_t since_ns)
{
	struct managed_code code = { .start = start, .size = size, .module = "" };
	char spelled[METHOD_NAME_SIZE];
	struct method_text method;

	if (start >= start + size)
		return;
	if (method_text__parse(&method, name, &code.tier)) {
		code.kind = code.tier && !strcmp(code.tier, "ready_to_run") ? MANAGED_READY_TO_RUN
									    : MANAGED_JITTED;
		code.name = method_name__spell(method.type, method.name, method.signature, spelled,
					       sizeof(spelled));
		code.module = method.assembly;
	} else if (strncmp(name, "stub", 4) == 0) {
		return;
	} else {
		/* Another compiler in the same process may write to it too. */
		snprintf(spelled, sizeof(spelled), "%s", name);
		code.name = spelled;
	}
	code_map__add(map, &code, start, start + size, since_ns);
}

void symbol_file__init(struct symbol_file *file, const struct symbol_format *format)
{
	*file = (struct symbol_file){ .format = format, .map.limit = RANGE_LIMIT, .fd = -1 };
}

void symbol_file__free(struct symbol_file *file)
{
	code_map__clear(&file->map);
	close_fd(&file->fd);
}

static void format_path(const struct symbol_file *file, const struct symbol_folder *folder,
			char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s%d%s", folder->path, file->format->prefix, folder->own_pid,
		 file->format->suffix);
}

static void refuse(struct symbol_file *file, const struct symbol_folder *folder, const char *reason)
{
	char path[PATH_MAX];

	format_path(file, folder, path);
	log__warn("pid %d: ignoring %s: %s", folder->pid, path, reason);
	file->refused = true;
	close_fd(&file->fd);
}

static bool check_size(struct symbol_file *file, const struct symbol_folder *folder, uint64_t size)
{
	char reason[128];

	if (size <= file->format->size_limit)
		return true;
	snprintf(reason, sizeof(reason), "it is %s long, and the limit is %s",
		 units__bytes((int64_t)size).text,
		 units__bytes((int64_t)file->format->size_limit).text);
	refuse(file, folder, reason);
	return false;
}

void symbol_file__open(struct symbol_file *file, const struct symbol_folder *folder)
{
	char path[PATH_MAX];
	struct stat info;

	if (file->fd >= 0 || file->refused)
		return;
	format_path(file, folder, path);
	file->fd = symbol_folder__open(folder, path);
	if (file->fd == -ELOOP)
		refuse(file, folder, "it is a link, which could lead to someone else's file");
	else if (file->fd == -EINVAL)
		refuse(file, folder, "it is not a regular file");
	if (file->fd < 0 || fstat(file->fd, &info))
		return;

	/* An earlier process's, or a snapshot of ours. The runtime may yet write over either. */
	if (symbol_folder__is_stale(folder, &info) || perf_map__is_ours(file->fd))
		close_fd(&file->fd);
	else if (info.st_uid != folder->owner && info.st_uid != 0)
		refuse(file, folder, "it belongs to another user");
	else
		check_size(file, folder, info.st_size);
}

void symbol_file__follow(struct symbol_file *file, const struct symbol_folder *folder)
{
	uint8_t bytes[SYMBOL_RECORD_LIMIT];
	struct stat info;

	if (file->fd < 0 || fstat(file->fd, &info) || !check_size(file, folder, info.st_size))
		return;
	while (file->offset < (uint64_t)info.st_size) {
		ssize_t size = pread(file->fd, bytes, sizeof(bytes), (off_t)file->offset);
		int64_t step =
			size > 0 ? file->format->parse(bytes, size, file->offset, &file->map) : 0;

		if (step < 0)
			refuse(file, folder, "it is damaged");
		if (step <= 0)
			return;
		file->offset += step;
	}
}
