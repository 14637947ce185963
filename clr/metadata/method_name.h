/*
 * The one spelling of a method. Every source is first put into the runtime's own words, and the
 * spelling uses only what all of them know, so one method has one name wherever it was found.
 */
#pragma once

#include "base/util.h"

#define METHOD_NAME_SIZE 1024
/* The type that the runtime gives to IL stubs, compiled expressions and other dynamic methods. */
#define DYNAMIC_TYPE "dynamicClass"

/* A method in the runtime's words. */
struct method_text {
	char assembly[256];   /* Shop */
	char type[8192];      /* Shop.Shelf`1[System.Int32] */
	char name[1024];      /* Put */
	char signature[8192]; /* instance !0(!0,class List`1<!0>) */
};

void method_text__clear(struct method_text *method);

/*
 * Takes apart a name from a perf map or a jitdump. False if it is not a method's. *tier is NULL
 * or a static string, such as "tier0".
 */
bool method_text__parse(struct method_text *method, const char *line, const char **tier);

/* Shop.Shelf<Int32>.Put(Int32, List<Int32>). Returns @out. */
char *method_name__spell(const char *type, const char *name, const char *signature, char *out,
			 size_t size);

/*
 * A type in the runtime's words, as a method's owner is spelled: Shop.Shelf<Int32>.Label[].
 * Returns @out.
 */
char *type_name__spell(const char *type, bool with_namespace, char *out, size_t size);

/* A MethodLoadVerbose event, with its strings as the runtime spells them. */
struct method_load {
	int64_t monotonic_ns;
	uint64_t method_id, start, size;
	const char *type, *name, *signature;
	const char *tier; /* a static string, or NULL */
	bool dynamic;
	const void *prologue; /* MANAGED_PROLOGUE_BYTES from @start on, or NULL */
};

/* Spells the strings of a load event as managed_code.name would. Returns @out. */
char *method_load__name(const struct method_load *load, char *out, size_t size);
