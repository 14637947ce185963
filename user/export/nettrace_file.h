/* The container of a .nettrace file, version 4. Events may be added in any order of time. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"

/* Readers know the runtime's events by their numbers. Only others need a name and a field. */
struct nettrace_type {
	const char *provider;
	uint32_t id, version;
	uint64_t keywords;
	uint32_t level;
	const char *name, *text_field;
};

struct nettrace_event {
	int64_t time;
	uint32_t type;	/* an index */
	uint32_t stack; /* from 1, or 0 */
	uint32_t tid;
	uint32_t payload_size;
	size_t payload_at, order;
};

struct nettrace_file {
	const struct nettrace_type *types;
	size_t type_count;
	int64_t start, pid, cpus, sample_interval_ns;

	VEC(struct nettrace_event) events;
	byte_vec payloads; /* append an event's payload here before adding it */
	size_t payloads_used;
	byte_vec stacks;
	uint32_t stack_count;
};

void nettrace_file__add(struct nettrace_file *file, struct nettrace_event event);
/* @addresses are leaf first. Returns the stack's number. */
uint32_t nettrace_file__add_stack(struct nettrace_file *file, const uint64_t *addresses,
				  size_t depth);
/* By time, and then in the order of adding. */
void nettrace_file__sort(struct nettrace_file *file);
/* The events must be sorted. */
void nettrace_file__write(const struct nettrace_file *file, FILE *out);
void nettrace_file__free(struct nettrace_file *file);
