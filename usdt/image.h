/* A runtime binary: its sites, and where its switches lie. Shared by the processes that map it. */
#pragma once

#include "base/memory.h"
#include "base/providers.h"
#include "usdt/sites.h"

#define PROVIDER_NAME 16 /* in an EventPipeProvider */

struct address_range {
	uint64_t start, size;
};

/* Addresses are the file's own. */
struct runtime_image {
	const char *problem; /* NULL, or why it cannot be traced */
	struct usdt_sites sites;
	bool has_lttng_2_13;
	VEC(struct address_range)
	writable; /* its data, without what is read-only after relocation */

	/* These are set up as the library loads, so they are searched for in a live process. */
	uint64_t context_owner;
	uint64_t event_pipe_config;
};

/* Free @image even if it has a problem. */
void runtime_image__read(struct runtime_image *image, struct elf_file *file);
void runtime_image__free(struct runtime_image *image);

bool runtime_image__is_writable(const struct runtime_image *image, uint64_t address, size_t size);

/*
 * The address, in the process, of the one live LTTng context of Microsoft-Windows-DotNETRuntime.
 * Checked against this process on every call. 0 if there is not exactly one.
 */
uint64_t runtime_image__find_context(struct runtime_image *image, const struct memory *memory,
				     uint64_t bias);

/*
 * EventSource's static initialiser reads EnableEventLog once and, if it is set, adds a listener
 * that can never be removed. True only on evidence that it has run. For .NET 6 and 7.
 */
bool runtime_image__event_source_started(struct runtime_image *image, const struct memory *memory,
					 uint64_t bias);
