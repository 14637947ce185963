#include "user/stack/library.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uthash.h>

#include "base/file.h"
#include "base/text.h"
#include "user/stack/aot_code.h"
#include "user/stack/debug_file.h"
#include "user/stack/runtime/names.h"
#include "user/stack/symbol_table.h"
#include "user/stack/unwind_table.h"
#include "user/stack/unwinder.h"

#define KERNEL_FRAME_SLOTS 4093
#define IDLE_RUNTIME_LIMIT 4

struct library {
	struct file_identity identity; /* zeroes for the vDSO */
	struct symbols *owner;
	size_t references;
	char *name;
	struct elf_file *file, *debug_file;
	struct aot_code *aot; /* NULL unless NativeAOT made it */
	/* Both are read when first needed: most libraries never appear in a stack. */
	struct unwind_table *unwind_table;
	struct symbol_table names;
	bool is_runtime;
	struct elf_file *runtime_file; /* a second copy, to read its code and then let go of that */
	struct runtime_names *runtime_names;
	bool has_read_names;
	UT_hash_handle hh;
};

struct symbols {
	struct library *libraries;
	const char *folder;
	/*
	 * The names of runtimes that nothing maps now. Finding them again takes longer than an app
	 * in a crash loop lives. The library itself cannot wait: its open file keeps a mount busy.
	 */
	struct idle_runtime {
		struct file_identity identity;
		struct runtime_names *names;
	} idle_runtimes[IDLE_RUNTIME_LIMIT]; /* the latest first */
	kernel_namer *name_kernel;
	void *namer_context;
	struct {
		uint64_t address;
		const struct frame *frame;
	} kernel_frames[KERNEL_FRAME_SLOTS];
};

struct symbols *symbols__new(kernel_namer *name_kernel, void *context)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	symbols->name_kernel = name_kernel;
	symbols->namer_context = context;
	return symbols;
}

void symbols__set_folder(struct symbols *symbols, const char *folder)
{
	symbols->folder = folder;
}

void symbols__free(struct symbols *symbols)
{
	if (!symbols)
		return;
	for (size_t i = 0; i < KERNEL_FRAME_SLOTS; i++)
		frame__unref(symbols->kernel_frames[i].frame);
	for (size_t i = 0; i < IDLE_RUNTIME_LIMIT; i++)
		runtime_names__free(symbols->idle_runtimes[i].names);
	free(symbols);
}

const struct frame *symbols__kernel_frame(struct symbols *symbols, uint64_t address)
{
	typeof(*symbols->kernel_frames) *slot =
		&symbols->kernel_frames[address % KERNEL_FRAME_SLOTS];

	if (!slot->frame || slot->address != address) {
		const char *name = symbols->name_kernel
					   ? symbols->name_kernel(symbols->namer_context, address)
					   : NULL;

		frame__unref(slot->frame);
		slot->frame = frame__intern(FRAME_KERNEL, name ?: "[unknown kernel]", "kernel");
		/* BPF programs come and go, and reuse each other's addresses. */
		slot->address = name && !text__starts_with(name, "bpf_prog_") ? address : 0;
	}
	return slot->frame;
}

/* Every 64-bit process has the same vDSO, so this one's serves. */
static int open_vdso(void)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-int-to-ptr)
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd >= 0 &&
	    write(fd, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize) < 0)
		close_fd(&fd);
	return fd;
}

static void keep_runtime_names(const struct library *library)
{
	struct idle_runtime *idle = library->owner->idle_runtimes;
	size_t place = 0;

	while (place < IDLE_RUNTIME_LIMIT - 1 && idle[place].names)
		place++;
	runtime_names__free(idle[place].names);
	memmove(idle + 1, idle, place * sizeof(*idle));
	*idle = (struct idle_runtime){ library->identity, library->runtime_names };
}

static struct runtime_names *take_runtime_names(const struct library *library)
{
	for (size_t i = 0; i < IDLE_RUNTIME_LIMIT; i++) {
		struct idle_runtime *idle = &library->owner->idle_runtimes[i];
		struct runtime_names *names = idle->names;

		if (names && !memcmp(&idle->identity, &library->identity, sizeof(idle->identity))) {
			idle->names = NULL;
			return names;
		}
	}
	return NULL;
}

/* Owns @fd. */
static struct library *add_library(struct symbols *symbols, struct file_identity identity, int fd,
				   pid_t pid, const char *path)
{
	struct elf_file *file = elf_file__open(fd);
	struct library *library;

	if (!file)
		return NULL;
	library = xcalloc(1, sizeof(*library));
	library->identity = identity;
	library->owner = symbols;
	library->name = xstrdup(basename(path));
	library->file = file;
	library->aot = aot_code__new(file);
	library->debug_file = debug_file__open(file, pid, path, symbols->folder);
	library->is_runtime = runtime_names__apply_to(file);
	library->runtime_names = take_runtime_names(library);
	if (library->is_runtime && !library->runtime_names)
		library->runtime_file = elf_file__open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	HASH_ADD(hh, symbols->libraries, identity, sizeof(identity), library);
	return library;
}

struct library *symbols__open_library(struct symbols *symbols, pid_t pid,
				      const struct mapping *mapping, uint64_t *bias)
{
	int fd = mapping->inode ? mapping__open(mapping, pid) : -1;
	struct file_identity identity = { 0 };
	struct library *library;

	if (fd < 0 && text__equal(mapping->path, "[vdso]"))
		fd = open_vdso();
	else if (fd >= 0 && file__identify(fd, "", &identity))
		close_fd(&fd);
	if (fd < 0)
		return NULL;

	HASH_FIND(hh, symbols->libraries, &identity, sizeof(identity), library);
	if (library)
		close(fd);
	else
		library = add_library(symbols, identity, fd, pid, mapping->path);
	if (!library)
		return NULL;
	library->references++;
	/* A single-file app maps its assemblies from the same file, outside any segment. */
	if (elf_file__bias(library->file, mapping->start, mapping->offset, bias))
		return library;
	library__unref(library);
	return NULL;
}

void library__unref(struct library *library)
{
	if (!library || --library->references)
		return;
	HASH_DEL(library->owner->libraries, library);
	symbol_table__free(&library->names);
	unwind_table__free(library->unwind_table);
	aot_code__free(library->aot);
	if (library->runtime_names)
		keep_runtime_names(library);
	elf_file__close(library->runtime_file);
	elf_file__close(library->debug_file);
	elf_file__close(library->file);
	free(library->name);
	free(library);
}

static struct unwind_table *unwind_table_of(struct library *library)
{
	if (!library->unwind_table)
		library->unwind_table = unwind_table__new(library->file);
	return library->unwind_table;
}

struct unwind_rule library__rule(struct library *library, uint64_t address)
{
	return unwind_table__rule(unwind_table_of(library), address);
}

static const char *find_name(struct library *library, uint64_t address)
{
	if (!library->has_read_names) {
		symbol_table__add_elf(&library->names, library->file);
		if (library->debug_file)
			symbol_table__add_elf(&library->names, library->debug_file);
		elf_file__close(library->debug_file);
		library->debug_file = NULL;
		library->has_read_names = true;
	}
	return symbol_table__find(&library->names, address);
}

const struct frame *library__frame(struct library *library, uint64_t address, bool *is_named)
{
	const char *symbol = find_name(library, address);
	const struct frame *frame;
	char *name;

	if (symbol)
		name = symbol__demangle(symbol);
	else
		name = xasprintf("%s+0x%" PRIx64, library->name,
				 unwind_table__function(unwind_table_of(library), address));
	frame = frame__intern(FRAME_NATIVE, name, library->name);
	free(name);
	*is_named = symbol != NULL;
	return frame;
}

const struct frame *library__managed_frame(struct library *library, uint64_t address,
					   bool *is_funclet)
{
	struct aot_function function;
	const struct frame *frame;
	const char *symbol;
	char *name;

	if (!aot_code__holds(library->aot, address))
		return NULL;
	function = aot_code__function(library->aot, unwind_table_of(library), address);
	*is_funclet = function.is_funclet;
	frame = aot_code__frame(library->aot, function.method);
	if (frame)
		return frame;
	symbol = find_name(library, function.method);
	if (symbol)
		return aot_code__symbol_frame(library->aot, symbol);
	name = xasprintf("[unknown managed %s+0x%" PRIx64 "]", library->name, function.method);
	frame = frame__intern(FRAME_UNKNOWN, name, library->name);
	free(name);
	return frame;
}

bool library__is_runtime(const struct library *library)
{
	return library->is_runtime;
}

const struct frame *frame__intern_work(const char *work, const char *module)
{
	char *name = xasprintf("[runtime: %s]", work);
	const struct frame *frame = frame__intern(FRAME_NATIVE, name, module);

	free(name);
	return frame;
}

const struct frame *library__purpose(struct library *library, uint64_t address)
{
	struct unwind_table *table = unwind_table_of(library);
	struct runtime_name name;

	if (library->runtime_file)
		library->runtime_names = runtime_names__read(library->runtime_file);
	elf_file__close(library->runtime_file);
	library->runtime_file = NULL;
	if (!library->runtime_names)
		return NULL;
	name = runtime_names__find(library->runtime_names, library->file,
				   unwind_table__function(table, address),
				   unwind_table__function_size(table, address));
	if (!name.text)
		return NULL;
	return name.source == NAME_SYMBOL ? frame__intern(FRAME_NATIVE, name.text, library->name)
					  : frame__intern_work(name.text, library->name);
}

const struct memory *library__code(const struct library *library)
{
	return elf_file__memory(library->file);
}
