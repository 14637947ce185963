/* The formats that profiles and events can be written in. */
#pragma once

#include <stdio.h>

#include "user/analyze/profile.h"

struct profile_format {
	const char *name;
	const char *extensions[4]; /* with their dots, ending in NULL */
	const char *media_type;
	bool binary;	  /* not for a terminal */
	bool shows_notes; /* else the caller should pass profile__notes() on */
	/* A failure to write is left in ferror(@out). */
	void (*write)(const struct profile *profile, FILE *out);
};

/* Ends in one without a name. The first is text. */
extern const struct profile_format profile_formats[];

/* Both ignore case, and give NULL if there is none. */
const struct profile_format *profile_format__named(const char *name);
const struct profile_format *profile_format__for_path(const char *path);

void text_table__write(const struct profile *profile, FILE *out);
void folded__write(const struct profile *profile, FILE *out);
void pprof__write(const struct profile *profile, FILE *out);
void speedscope__write(const struct profile *profile, FILE *out);
void flame_page__write(const struct profile *profile, FILE *out);

/* A format that writes events as they come. A failure to write is left in ferror(@out). */
_Static_assert(EVENT_KIND_COUNT <= 64, "a mask has a bit for each kind");

struct event_format {
	const char *name;
	const char *extensions[4];
	/* @kinds has a bit for each enum event_kind to be written. @handle takes all events. */
	void *(*begin)(FILE *out, uint64_t kinds);
	void (*handle)(void *writer, const struct event *event);
	/* Frees @writer. Returns NULL, or why nothing was written. */
	const char *(*end)(void *writer);
	bool binary; /* not for a terminal */
};

extern const struct event_format perfetto_format, csv_format, nettrace_format;

/* By @name, or if that is NULL by the extension of @path. NULL if it is none of these. */
const struct event_format *event_format__find(const char *name, const char *path);
