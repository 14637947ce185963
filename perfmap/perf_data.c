#include "perfmap/perf_data.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/maps.h"
#include "base/text.h"

#define MAGIC "PERFILE2"
#define PIPE_HEADER_SIZE 16
#define ANONYMOUS "//anon"
#define MMAP_NAME_AT 40
#define MMAP2_NAME_AT 72

/* Records that perf itself adds. The first is followed by data that its size leaves out. */
enum {
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

struct file_header {
	char magic[8];
	uint64_t size, attribute_size, attributes_at, attributes_size, data_at, data_size;
};

static bool is_managed(const char *path)
{
	return text__starts_with(path, DOUBLE_MAPPER_PATH) ||
	       (text__ends_with(path, ".dll") && strlen(path) >= strlen(ANONYMOUS));
}

/* Returns 1 if it is one of the process's managed mappings, else 0 or a negative errno. */
static int mark_mapping(int fd, uint64_t at, const struct perf_event_header *header, pid_t pid)
{
	size_t name_at = header->type == PERF_RECORD_MMAP ? MMAP_NAME_AT : MMAP2_NAME_AT;
	char bytes[UINT16_MAX];
	struct cursor record = cursor__over(bytes, header->size);
	const char *path;
	size_t length;

	if (file__read_at(fd, at, bytes, header->size))
		return -EINVAL;
	cursor__seek(&record, sizeof(*header));
	if (cursor__u32(&record) != (uint32_t)pid)
		return 0;
	cursor__seek(&record, name_at);
	path = cursor__string(&record);
	if (!path || !is_managed(path))
		return text__equal(path, ANONYMOUS);
	length = strlen(path);
	memset(bytes + name_at, 0, length);
	memcpy(bytes + name_at, ANONYMOUS, sizeof(ANONYMOUS));
	return pwrite(fd, bytes + name_at, length, (off_t)(at + name_at)) < 0 ? -errno : 1;
}

int perf_data__mark_managed(int fd, pid_t pid)
{
	struct perf_event_header header;
	struct file_header file;
	int count = 0;

	if (file__read_at(fd, 0, &file, sizeof(file)) ||
	    memcmp(file.magic, MAGIC, sizeof(file.magic)) != 0)
		return -EINVAL;
	if (file.size == PIPE_HEADER_SIZE)
		return -ENOTSUP;
	if (!file.data_size)
		return -EINVAL;
	for (uint64_t at = file.data_at; at - file.data_at < file.data_size; at += header.size) {
		int marked = 0;

		if (file__read_at(fd, at, &header, sizeof(header)) || header.size < sizeof(header))
			return -EINVAL;
		if (header.type == RECORD_AUXTRACE || header.type == RECORD_COMPRESSED ||
		    header.type == RECORD_COMPRESSED2)
			return -ENOTSUP;
		if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
			marked = mark_mapping(fd, at, &header, pid);
		if (marked < 0)
			return marked;
		count += marked;
	}
	return count;
}
