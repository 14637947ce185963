#include "user/stack/debug_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct search {
	char build_id[ELF_BUILD_ID_SIZE];
	struct elf_file *found;
};

/* Frees @path, which is below @root, or in our own file system if that is AT_FDCWD. */
static void try_path(struct search *search, int root, char *path)
{
	char build_id[ELF_BUILD_ID_SIZE];
	struct elf_file *file = NULL;

	if (!search->found)
		file = elf_file__open(root == AT_FDCWD ? file__open_regular(path)
						       : file__open_in_root(root, path));
	if (file && elf_file__build_id(file, build_id) && strcmp(build_id, search->build_id) == 0)
		search->found = file;
	else
		elf_file__close(file);
	free(path);
}

static void try_build_id(struct search *search, int root, const char *folder)
{
	try_path(search, root,
		 xasprintf("%s/.build-id/%.2s/%s.debug", folder, search->build_id,
			   search->build_id + 2));
}

/* The name that the library gives its debug file, or NULL. A path could lead anywhere. */
static const char *debug_link(struct elf_file *library)
{
	struct elf_section section;
	const char *name = elf_file__section(library, ".gnu_debuglink", &section)
				   ? cursor__string(&section.bytes)
				   : NULL;

	return name && strlen(name) <= NAME_MAX && !strchr(name, '/') ? name : NULL;
}

struct elf_file *debug_file__open(struct elf_file *library, pid_t pid, const char *path,
				  const char *folder)
{
	const char *link = debug_link(library), *name = basename(path);
	struct search search = {};
	int root;

	if (!elf_file__build_id(library, search.build_id))
		return NULL;
	if (folder) {
		try_build_id(&search, AT_FDCWD, folder);
		if (link)
			try_path(&search, AT_FDCWD, xasprintf("%s/%s", folder, link));
		try_path(&search, AT_FDCWD, xasprintf("%s/%s.dbg", folder, name));
	}
	root = file__open_proc(pid, "root", O_PATH | O_DIRECTORY);
	if (root >= 0) {
		try_build_id(&search, root, SYSTEM_FOLDER);
		/* This is where dotnet-symbol puts it. */
		try_path(&search, root, xasprintf("%s.dbg", path));
		if (link)
			try_path(&search, root,
				 xasprintf("%.*s%s", (int)(name - path), path, link));
	}
	close_fd(&root);
	try_build_id(&search, AT_FDCWD, SYSTEM_FOLDER);
	return search.found;
}
