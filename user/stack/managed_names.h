/* Which managed method was at this address at this time? One of these answers for one process. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "clr/code/managed_code.h"
#include "clr/metadata/method_name.h"
#include "user/model/location.h"

struct clr_runtime;
struct managed_names;

/*
 * Borrows @runtime. Cheap: tables, perf maps and images are read when first needed. Never fails:
 * what cannot be read has no name.
 */
struct managed_names *managed_names__new(pid_t pid, struct clr_runtime *runtime);
void managed_names__free(struct managed_names *names);

/* NULL if @address is not managed code. The result is good until the next call on @names. */
const struct managed_code *managed_names__find(struct managed_names *names, uint64_t address,
					       int64_t monotonic_ns);

/*
 * Where @address is in @code, which a find has just given: a reference, or NULL. Nothing is cached
 * by address. @symbols, a folder of PDBs or NULL, is the same in every call.
 */
const struct location *managed_names__locate(struct managed_names *names,
					     const struct managed_code *code, uint64_t address,
					     const char *symbols);
/* The same for the await at which a state machine of the type @machine has this @state. */
const struct location *managed_names__locate_await(struct managed_names *names, uint64_t machine,
						   int32_t state, const char *symbols);

/* After a find that gave NULL: whether the runtime's tables said that no method is there. */
bool managed_names__rules_out(struct managed_names *names, uint64_t address);

void managed_names__loaded(struct managed_names *names, const struct method_load *load);
void managed_names__unloaded(struct managed_names *names, uint64_t start, int64_t monotonic_ns);

/* For the look-ups at @monotonic_ns: what gc_heap__collections_begun() gave then. */
void managed_names__note_gcs(struct managed_names *names, int64_t begun, int64_t monotonic_ns);

/* Lets go of the code that can be freed, and that no look-up has found since @since_ns. */
void managed_names__forget_unchecked(struct managed_names *names, int64_t since_ns);

/* Loads and unloads were lost, or are no longer traced: what they said may go out of date. */
void managed_names__loads_missed(struct managed_names *names);

/*
 * Notes which assemblies are mapped, so that their precompiled code can be named from their files
 * once the process is gone. Call it when tracing starts, then about once a second and on a fatal
 * signal. It reads /proc/PID/maps, at most every 20 ms.
 */
void managed_names__note_images(struct managed_names *names);
void managed_names__note_images_now(struct managed_names *names);

bool managed_names__has_assembly(struct managed_names *names);

/* How many executable images are mapped now. */
size_t managed_names__image_count(struct managed_names *names);

/* The process's memory; once it is gone, what the files of its assemblies can tell of that. */
const struct memory *managed_names__memory(const struct managed_names *names);

/* 0 if the runtime's tables can be read; else -EAGAIN while it starts, -ENOTSUP, -ESRCH... */
int managed_names__check(struct managed_names *names);

/* Visits each method and funclet that has code now, without ids. Fails as a check would, or with
 * -ETIME. */
typedef void (*managed_visit_fn)(void *context, const struct managed_code *code);
int managed_names__each(struct managed_names *names, managed_visit_fn visit, void *context);

/* Whether the code at @start is that of a method which .NET 11 suspends with no state machine. */
bool managed_names__is_runtime_async(struct managed_names *names, uint64_t start);
