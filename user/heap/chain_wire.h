/* Chains as bytes, from a worker to the process that started it. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "clr/library/async/chains.h"

/* An answer is one of these, then its new sites, and then its chains. */
struct chains_header {
	uint32_t site_count, chain_count;
	uint64_t torn;
	int64_t weight_ns; /* of a sample: the time that it stands for */
	const char *incomplete;
};

/* Sites are numbered on from one answer to the next, so @sites_sent is kept for the next. */
void chain_wire__write(FILE *out, const struct async_reader *reader,
		       const struct async_chains *chains, int64_t weight_ns, size_t *sites_sent);

/* The bytes cannot be trusted, and fail as any cursor does. Text points into them. */
struct chains_header chain_wire__read_header(struct cursor *bytes);
struct async_site chain_wire__read_site(struct cursor *bytes);
/* Its steps follow it. */
struct async_chain chain_wire__read_chain(struct cursor *bytes);
struct async_step chain_wire__read_step(struct cursor *bytes);
