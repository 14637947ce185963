/* A native library or executable, shared by all the processes that map it. */
#pragma once

#include "base/maps.h"
#include "base/memory.h"
#include "user/model/stack.h"
#include "user/stack/rule.h"

struct symbols;
struct library;

/*
 * A reference to the library behind an executable mapping, and what to add to its addresses.
 * NULL if it is no ELF file or is gone. All that is needed later is opened now.
 */
struct library *symbols__open_library(struct symbols *symbols, pid_t pid,
				      const struct mapping *mapping, uint64_t *bias);
void library__unref(struct library *library);

/* Addresses are the file's own. */
struct unwind_rule library__rule(struct library *library, uint64_t address);
/* Returns a reference. Without a symbol, *@is_named is false and the name is "FILE+0xFUNCTION". */
const struct frame *library__frame(struct library *library, uint64_t address, bool *is_named);
/* A reference for a method that NativeAOT compiled, or NULL for any other code. */
const struct frame *library__managed_frame(struct library *library, uint64_t address,
					   bool *is_funclet);
/* Whether it holds CoreCLR, as a single-file app does too. */
bool library__is_runtime(const struct library *library);
/* What the runtime's function there is for, though it has no symbol: a reference, or NULL. */
const struct frame *library__purpose(struct library *library, uint64_t address);
/* "[runtime: allocation]", in brackets so that it cannot pass for a symbol. Returns a reference. */
const struct frame *frame__intern_work(const char *work, const char *module);
/* The file by its own addresses. */
const struct memory *library__code(const struct library *library);

/* Borrowed from @symbols, and good until the next call. */
const struct frame *symbols__kernel_frame(struct symbols *symbols, uint64_t address);
