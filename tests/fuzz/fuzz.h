/* What a fuzz target, tests/fuzz/fuzz_NAME.c, defines and may use. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Every target defines this. It returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A target may define this, to give the fuzzer valid inputs to start from with fuzz__add_seed(). */
void fuzz__seeds(void);
void fuzz__add_seed(const void *data, size_t size);
void fuzz__add_text_seed(const char *text);

/* The input with a NUL after it. The caller frees it. */
char *fuzz__string(const uint8_t *data, size_t size);

/* The input as an unnamed file, open at its start. The caller closes it. */
int fuzz__file(const uint8_t *data, size_t size);

/* For what must hold whatever the input. */
#define fuzz__check(condition) ((condition) ? (void)0 : abort())
