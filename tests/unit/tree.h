/* A temporary tree of files, standing in for /proc, /sys/fs/cgroup or a host's root. */
#pragma once

#include "base/util.h"

struct tree {
	char path[32];
	int fd;
};

/* For cmocka: *state is a struct tree. */
int tree__set_up(void **state);
int tree__tear_down(void **state);

#define tree_test(test) cmocka_unit_test_setup_teardown(test, tree__set_up, tree__tear_down)

/* Writes the file @name, making the folders above it. */
void tree__put(const struct tree *tree, const char *name, const char *text);
/* The same, with a link to nowhere. */
void tree__link(const struct tree *tree, const char *name);
