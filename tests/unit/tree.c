#include "tests/unit/tree.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"

int tree__set_up(void **state)
{
	struct tree *tree = xcalloc(1, sizeof(*tree));

	*tree = (struct tree){ "/tmp/clrbpf-tree-XXXXXX", -1 };
	*state = tree;
	if (mkdtemp(tree->path))
		tree->fd = open(tree->path, O_PATH | O_CLOEXEC);
	return tree->fd < 0;
}

static int remove_entry(const char *path, const struct stat *info UNUSED, int kind UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

int tree__tear_down(void **state)
{
	struct tree *tree = *state;
	int err = nftw(tree->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	close_fd(&tree->fd);
	free(tree);
	return err;
}

static void make_parents(const struct tree *tree, const char *name)
{
	for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
		char *folder = xstrndup(name, slash - name);

		mkdirat(tree->fd, folder, 0700);
		free(folder);
	}
}

void tree__put(const struct tree *tree, const char *name, const char *text)
{
	int fd;

	make_parents(tree, name);
	fd = openat(tree->fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close_fd(&fd);
}

void tree__link(const struct tree *tree, const char *name)
{
	make_parents(tree, name);
	assert_int_equal(symlinkat("/nowhere/0.log", tree->fd, name), 0);
}
