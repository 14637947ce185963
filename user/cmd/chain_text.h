/* A look at pending calls or at requests, as text. */
#pragma once

#include <stdio.h>

#include "user/analyze/chain_looks.h"

struct chain_printout {
	size_t top; /* groups */
	bool with_idle, with_all_frames;
};

void chain_text__print(FILE *out, const struct chain_look *look,
		       const struct chain_printout *printout);
