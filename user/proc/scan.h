/* Finding .NET processes by what they have mapped, never by a path or a name. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "clr/runtime_file.h"
#include "user/model/process.h"

/* The file that holds a process's runtime: libcoreclr.so, or a single-file app. */
struct runtime_mapping {
	enum runtime_flavor flavor;
	uint64_t start, end; /* its executable mapping, which names it in /proc/PID/map_files */
	uint64_t bias;
	dev_t device;
	ino_t inode;
	char build_id[ELF_BUILD_ID_SIZE]; /* "" without one */
	int machine;
	char version[RUNTIME_VERSION_SIZE]; /* "" if unknown */
	struct runtime_symbols symbols;
};

/* A reader of that runtime, which borrows @memory. NULL unless it is a CoreCLR. */
struct clr_runtime *runtime_mapping__reader(const struct runtime_mapping *runtime,
					    const struct memory *memory);

/* Opens that file. Returns a descriptor or a negative errno. */
int runtime_mapping__open(const struct runtime_mapping *runtime, pid_t pid);

/* Remembers, within a bound, what the files that it has looked at are. */
struct scanner;

struct scanner *scanner__new(void);
void scanner__free(struct scanner *scanner);

/* Returns 0, -ENOENT if @pid holds no runtime, -ESRCH if it is gone, or another errno. */
int scanner__find_runtime(struct scanner *scanner, pid_t pid, struct runtime_mapping *runtime);

/*
 * All that /proc says about it, or NULL if it is gone. @traceable and @reason are set where the
 * flavor rules tracing out, and are otherwise left for the caller.
 */
struct process *scanner__describe(struct scanner *scanner, uint32_t id, pid_t pid,
				  const struct runtime_mapping *runtime);

/*
 * Fills in what a young process did not show yet: its GC mode, and the names of its container and
 * pod. True if anything changed. Costs nothing once all is known.
 */
bool scanner__refresh(struct scanner *scanner, struct process *process);
/* True if they changed. Those that it last had stay when it closes them all, as before it exits. */
bool scanner__refresh_ports(struct scanner *scanner, struct process *process);
/* True while the names of its container and pod may yet turn up, and a selector match it. */
bool scanner__awaits_names(const struct process *process);

/* Calls @visit for each process in /proc, by rising pid. */
void scan__each_pid(void (*visit)(void *context, pid_t pid), void *context);

/* Returns 0 or a negative errno. */
int scan__parent_and_group(pid_t tid, pid_t *parent, pid_t *thread_group);
