/* The BPF object: loading just the programs that a capture needs, and its shared variables. */
#pragma once

#include "user/capture/state.h"

/* Also attaches the tracepoints that are needed from the start. False after logging a cause and a
 * remedy. */
bool programs__load(struct capture *capture);
void programs__unload(struct capture *capture);

/*
 * Tracepoints cost the whole host, so those of a tracer that is only for later subjects are
 * attached just while some target has retained its stream. False if they could not be.
 */
bool programs__retain(struct capture *capture, int stream);
void programs__release(struct capture *capture, int stream);
/* Once a second. Those that were released stay a moment, for the next target of a crash loop. */
void programs__detach_unused(struct capture *capture);

struct bpf_program *programs__find(const struct capture *capture, const char *name);
struct bpf_map *programs__map(const struct capture *capture, const char *name);
int programs__map_fd(const struct capture *capture, const char *name);

/*
 * Runs an iterator to its end, and visits each @item of @size bytes that it writes. @link is NULL
 * if attaching it has just failed. Returns 0 or a negative errno.
 */
int programs__iterate(const struct bpf_link *link, void *item, size_t size,
		      void (*visit)(void *context, const void *item), void *context);
/* The same for one that writes nothing. */
int programs__run_iterator(const struct bpf_link *link);

/* A kernel_namer. */
const char *programs__name_kernel_address(void *capture, uint64_t address);

const struct wire_config *programs__config(const struct capture *capture);
struct wire_control *programs__control(const struct capture *capture);
struct wire_shape *programs__shapes(const struct capture *capture);
void programs__send_thread_exits(const struct capture *capture, uint32_t shape);
struct wire_target *programs__target(const struct capture *capture, uint32_t slot);
