/* The worker that reads a heap. */
#pragma once

#include <stdio.h>

#include "user/heap/look.h"

/* The worker's main function. @kind is the name of one of look_kinds. */
__attribute__((noreturn)) void look_reader__run(const char *kind);

/* An answer that is being written. */
struct look_answer {
	FILE *out;
	char *bytes;
	size_t size;
};

void look_answer__begin(struct look_answer *answer);
/* Both of these end it. */
void look_answer__send(struct look_answer *answer);
void look_answer__drop(struct look_answer *answer);
