#include "user/capture/runtimes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"

#define UNUSED_LIMIT 16

/*
 * Offsets from one file would put breakpoints in the middle of another's instructions, and anyone
 * can copy a build id, so that alone would not do.
 */
struct runtime_identity {
	struct file_identity file;
	uint64_t build_id;
};

struct entry {
	struct runtime_image image;
	struct runtime_identity identity;
	size_t users;
	struct entry *prev, *next;
};

struct runtimes {
	struct entry *entries; /* the least recently opened first */
};

struct runtimes *runtimes__new(void)
{
	return xcalloc(1, sizeof(struct runtimes));
}

static void free_entry(struct entry *entry)
{
	runtime_image__free(&entry->image);
	free(entry);
}

void runtimes__free(struct runtimes *runtimes)
{
	struct entry *entry, *next;

	if (!runtimes)
		return;
	DL_FOREACH_SAFE(runtimes->entries, entry, next)
		free_entry(entry);
	free(runtimes);
}

static struct entry *find_or_read(struct runtimes *runtimes,
				  const struct runtime_identity *identity, int fd)
{
	struct elf_file *file;
	struct entry *entry;

	DL_FOREACH(runtimes->entries, entry) {
		if (memcmp(&entry->identity, identity, sizeof(*identity)) == 0) {
			DL_DELETE(runtimes->entries, entry);
			DL_APPEND(runtimes->entries, entry);
			return entry;
		}
	}

	file = elf_file__open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	if (!file)
		return NULL;
	entry = xcalloc(1, sizeof(*entry));
	entry->identity = *identity;
	runtime_image__read(&entry->image, file);
	elf_file__close(file);
	DL_APPEND(runtimes->entries, entry);
	return entry;
}

int runtimes__open(struct runtimes *runtimes, pid_t pid, const struct runtime_mapping *mapping,
		   struct runtime *runtime)
{
	int fd = runtime_mapping__open(mapping, pid);
	struct entry *entry = NULL;
	struct runtime_identity identity = { .build_id = hash_bytes(HASH_SEED, mapping->build_id,
								    strlen(mapping->build_id)) };

	*runtime = (struct runtime){ .fd = -1 };
	if (fd < 0)
		return fd;
	if (!file__identify(fd, "", &identity.file))
		entry = find_or_read(runtimes, &identity, fd);
	if (!entry) {
		close(fd);
		return -ENOEXEC;
	}
	entry->users++;
	*runtime = (struct runtime){ .fd = fd, .image = &entry->image, .bias = mapping->bias };
	return 0;
}

void runtimes__close(struct runtimes *runtimes, struct runtime *runtime)
{
	struct entry *entry, *oldest_unused = NULL;
	size_t unused = 0;

	if (!runtime->image)
		return;
	container_of(runtime->image, struct entry, image)->users--;
	runtime->image = NULL;
	close_fd(&runtime->fd);

	DL_FOREACH(runtimes->entries, entry)
		if (!entry->users && !unused++)
			oldest_unused = entry;
	if (unused > UNUSED_LIMIT) {
		DL_DELETE(runtimes->entries, oldest_unused);
		free_entry(oldest_unused);
	}
}

void runtimes__check_traceable(struct runtimes *runtimes, struct process *process,
			       const struct runtime_mapping *mapping, struct runtime *runtime)
{
	char *failure = NULL;
	int err = 0;

	*runtime = (struct runtime){ .fd = -1 };
	if (mapping->flavor == RUNTIME_CORECLR)
		err = runtimes__open(runtimes, (pid_t)process->pid, mapping, runtime);
	runtime->flavor = mapping->flavor;
	runtime->machine = mapping->machine;
	runtime->major = (int)strtol(mapping->version, NULL, 10);
	if (mapping->flavor != RUNTIME_CORECLR)
		return;
	if (err)
		failure = xasprintf("its runtime cannot be read: %s", strerror(-err));
	process__set_text(&process->reason, err ? failure : runtime->image->problem);
	process->traceable = !process->reason;
	free(failure);
}
