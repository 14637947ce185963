#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <uthash.h>

#include "base/file.h"
#include "base/maps.h"
#include "clr/runtime.h"
#include "user/proc/app_name.h"
#include "user/proc/procfs.h"
#include "user/proc/scanner.h"

#define VERDICT_LIMIT 8192
#define SHARED_FRAMEWORK "/Microsoft.NETCore.App/"

struct verdict {
	struct file_identity identity;
	bool is_runtime;
	struct runtime_file runtime;
	UT_hash_handle hh;
};

struct scanner *scanner__new(void)
{
	struct scanner *scanner = xcalloc(1, sizeof(*scanner));

	host_files__open(&scanner->host);
	return scanner;
}

static void forget_oldest(struct scanner *scanner)
{
	struct verdict *oldest = scanner->verdicts;

	HASH_DEL(scanner->verdicts, oldest);
	free(oldest);
}

void scanner__free(struct scanner *scanner)
{
	if (!scanner)
		return;
	while (scanner->verdicts)
		forget_oldest(scanner);
	host_files__close(&scanner->host);
	socket_table__free(&scanner->listeners.table);
	free(scanner);
}

static int identify_file(pid_t pid, const struct mapping *mapping, struct file_identity *identity)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	return file__identify(AT_FDCWD, path, identity);
}

/* Returns 0, -ENOENT if the mapped file is no runtime, or another errno. */
static int judge(struct scanner *scanner, pid_t pid, const struct mapping *mapping,
		 struct runtime_file *runtime)
{
	struct file_identity identity = { 0 };
	struct verdict *verdict;
	struct elf_file *elf;
	int fd, err = identify_file(pid, mapping, &identity);

	if (err)
		return err;
	HASH_FIND(hh, scanner->verdicts, &identity, sizeof(identity), verdict);
	if (!verdict) {
		fd = mapping__open(mapping, pid);
		if (fd < 0)
			return fd;
		if (HASH_COUNT(scanner->verdicts) >= VERDICT_LIMIT)
			forget_oldest(scanner);
		verdict = xcalloc(1, sizeof(*verdict));
		verdict->identity = identity;
		elf = elf_file__open(fd);
		verdict->is_runtime = elf && (runtime_file__identify(&verdict->runtime, elf) ||
					      runtime_file__identify_damaged(&verdict->runtime, elf,
									     mapping->path));
		elf_file__close(elf);
		HASH_ADD(hh, scanner->verdicts, identity, sizeof(identity), verdict);
	}
	*runtime = verdict->runtime;
	return verdict->is_runtime ? 0 : -ENOENT;
}

static bool is_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode == b->inode && a->device == b->device;
}

/*
 * Of a run of mappings of one file, the one that shows it to be loaded, or NULL. That is its code,
 * but an emulator need not map guest code executable: there it is the data segment, which a
 * debugger or a copy of the file, mapped in one piece, does not have.
 */
static const struct mapping *find_loaded(const struct mapping *first, const struct mapping *end)
{
	const struct mapping *code = NULL, *data = NULL;

	for (const struct mapping *mapping = first; mapping < end; mapping++) {
		if (!mapping->inode || mapping->shared)
			continue;
		if (mapping->executable && !code)
			code = mapping;
		if (mapping->writable && mapping->offset && mapping > first)
			data = mapping;
	}
	return code ?: data;
}

/* For a runtime that carries no version of its own, the folder that it was installed in. */
static void version_from_folder(const struct mapping *mapping, char version[RUNTIME_VERSION_SIZE])
{
	const char *folder = strstr(mapping->path, SHARED_FRAMEWORK);

	if (!folder)
		return;
	folder += strlen(SHARED_FRAMEWORK);
	if (procfs__number(folder) != UNKNOWN)
		snprintf(version, RUNTIME_VERSION_SIZE, "%.*s", (int)strcspn(folder, "/"), folder);
}

/* QEMU 7 leaves its guest's code executable, and then only its own name gives it away. */
static bool runs_emulator(pid_t pid)
{
	char path[32], executable[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, executable, sizeof(executable) - 1) > 0 &&
	       app_name__is_emulator(executable);
}

static int fill_in(struct runtime_mapping *runtime, pid_t pid, const struct mapping *mapping,
		   const struct runtime_file *file)
{
	struct elf_file *elf;
	bool placed;

	*runtime = (struct runtime_mapping){
		.flavor = file->flavor,
		.start = mapping->start,
		.end = mapping->end,
		.device = mapping->device,
		.inode = mapping->inode,
		.machine = file->machine,
		.symbols = file->symbols,
	};
	memcpy(runtime->build_id, file->build_id, sizeof(runtime->build_id));
	memcpy(runtime->version, file->version, sizeof(runtime->version));
	if (!runtime->version[0])
		version_from_folder(mapping, runtime->version);
	if (!mapping->executable || runs_emulator(pid)) {
		if (file->flavor == RUNTIME_CORECLR)
			runtime->flavor = RUNTIME_FOREIGN;
		return 0;
	}

	elf = elf_file__open(mapping__open(mapping, pid));
	placed = elf && elf_file__bias(elf, mapping->start, mapping->offset, &runtime->bias);
	elf_file__close(elf);
	return placed ? 0 : -ENOENT;
}

/* A CoreCLR app can load a NativeAOT library, so only a CoreCLR ends the search. */
static int search(struct scanner *scanner, pid_t pid, const struct maps *maps,
		  struct runtime_mapping *runtime)
{
	const struct mapping *end = maps->all.items + maps->all.count, *next;
	int result = -ENOENT;

	for (const struct mapping *first = maps->all.items; first < end; first = next) {
		const struct mapping *loaded;
		struct runtime_mapping found;
		struct runtime_file file;
		int err;

		for (next = first + 1; next < end && is_same_file(first, next);)
			next++;
		loaded = find_loaded(first, next);
		if (!loaded)
			continue;
		err = judge(scanner, pid, loaded, &file) ?: fill_in(&found, pid, loaded, &file);
		if (err) {
			if (result == -ENOENT)
				result = err;
			continue;
		}
		if (result || found.flavor == RUNTIME_CORECLR)
			*runtime = found;
		result = 0;
		if (found.flavor == RUNTIME_CORECLR)
			break;
	}
	return result;
}

int scanner__find_runtime(struct scanner *scanner, pid_t pid, struct runtime_mapping *runtime)
{
	struct maps maps;
	int err = maps__read(&maps, pid);

	if (err == -ENOENT)
		err = -ESRCH;
	else if (!err)
		err = maps.all.count ? search(scanner, pid, &maps, runtime) : -ENOENT;
	maps__free(&maps);
	return err;
}

struct pid_visitor {
	void (*visit)(void *context, pid_t pid);
	void *context;
};

static bool visit_pid(void *context, pid_t pid)
{
	const struct pid_visitor *visitor = context;

	visitor->visit(visitor->context, pid);
	return true;
}

void scan__each_pid(void (*visit)(void *context, pid_t pid), void *context)
{
	procfs__each_id(AT_FDCWD, "/proc", visit_pid, &(struct pid_visitor){ visit, context });
}

int scan__parent_and_group(pid_t tid, pid_t *parent, pid_t *thread_group)
{
	int proc_fd = file__open_proc(tid, "", O_PATH);
	struct proc_status status;
	bool found = proc_fd >= 0 && proc_status__read(&status, proc_fd);

	close_fd(&proc_fd);
	if (!found)
		return -ESRCH;
	*parent = (pid_t)status.parent;
	*thread_group = (pid_t)status.thread_group;
	return 0;
}

struct clr_runtime *runtime_mapping__reader(const struct runtime_mapping *runtime,
					    const struct memory *memory)
{
	const struct clr_image image = { strtoul(runtime->version, NULL, 10), runtime->bias,
					 runtime->symbols };

	return runtime->flavor == RUNTIME_CORECLR ? clr_runtime__new(memory, image) : NULL;
}

int runtime_mapping__open(const struct runtime_mapping *runtime, pid_t pid)
{
	const struct mapping mapping = {
		.start = runtime->start,
		.end = runtime->end,
		.device = runtime->device,
		.inode = runtime->inode,
	};

	return mapping__open(&mapping, pid);
}
