/* The separate file that holds a library's symbols. */
#pragma once

#include <sys/types.h>

#include "base/elf_file.h"

/*
 * For @library, which the process @pid knows as @path. Looks in @folder unless that is NULL, in the
 * process's root and in ours. NULL unless one has the same build id.
 */
struct elf_file *debug_file__open(struct elf_file *library, pid_t pid, const char *path,
				  const char *folder);
