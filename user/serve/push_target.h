/* The server that profiles are pushed to. All zeroes is none. */
#pragma once

#include "base/vec.h"

struct header {
	char *name, *value;
};

struct push_target {
	char *host; /* an IPv6 address is without its brackets */
	int port;
	char *authority; /* for the Host header, and for messages */
	char *path;	 /* ends in /ingest */
	VEC(struct header) headers;
};

/* Each returns NULL, or what is wrong with @text. */
const char *push_target__set_url(struct push_target *target, const char *text);
const char *push_target__add_header(struct push_target *target, const char *text);

void push_target__free(struct push_target *target);
