/* From a copy of a thread's registers and stack to named frames. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "user/model/stack.h"
#include "user/stack/registers.h"

#define SNAPSHOT_REGISTERS REGISTER_COUNT

/* What the runtime is known to be doing on a thread. Its stripped code does not tell. */
enum thread_activity {
	ACTIVITY_UNKNOWN,
	ACTIVITY_GC,
	ACTIVITY_JIT,
};

struct stack_snapshot {
	int64_t monotonic_ns;
	uint64_t registers[SNAPSHOT_REGISTERS];
	/* The stack from the stack pointer up. A page that could not be read is zeroes. */
	const void *bytes;
	size_t size;
	bool reaches_top;	/* the copy was not cut short by its limit */
	const uint64_t *kernel; /* addresses, leaf first */
	size_t kernel_depth;
	/* Taken at a probe: the runtime's frames above the method that caused it are left out. */
	bool from_probe;
	bool from_scheduler;
	enum thread_activity activity;
	bool in_handler;   /* it is running a signal handler, whose frames are not in the copy */
	bool is_preempted; /* it could run, but has no CPU */
};

struct unwind_options {
	bool native_frames; /* keep apart the frames of a stripped library */
	bool tier_frames;   /* keep apart the tiers of a method */
	struct line_options lines;
};

/* What all processes share: libraries, their unwind tables and symbols, and the kernel's names. */
struct symbols;

/* The name of the function at @address, good until the next call; or NULL. */
typedef const char *kernel_namer(void *context, uint64_t address);

/* Without @name_kernel, kernel frames have no names. */
struct symbols *symbols__new(kernel_namer *name_kernel, void *context);
/* Borrows @folder, where debug files are also looked for from now on. It may be NULL. */
void symbols__set_folder(struct symbols *symbols, const char *folder);
/* After every unwinder that borrows it. */
void symbols__free(struct symbols *symbols);

/* For one process. What it has learnt stays usable after the process has exited. */
struct unwinder;
struct managed_names;

/* Borrows all three. @names is NULL for a runtime that is not CoreCLR. */
struct unwinder *unwinder__new(struct symbols *symbols, pid_t pid, const struct memory *memory,
			       struct managed_names *names, struct unwind_options options);
void unwinder__free(struct unwinder *unwinder);

/* Notes the libraries and assemblies that are mapped now, for when the process is gone. */
void unwinder__note_files(struct unwinder *unwinder);

/* Returns a reference. A stack that does not reach its thread's root ends in a FRAME_CUT. */
const struct stack *unwinder__walk(struct unwinder *unwinder,
				   const struct stack_snapshot *snapshot);
/* The innermost frame of the latest stack whose code the runtime can free, or NULL. */
const struct frame *unwinder__freeable_frame(const struct unwinder *unwinder);
/* Borrowed, and good until the next walk. */
const struct frame *unwinder__caller(struct unwinder *unwinder, uint64_t return_address);
