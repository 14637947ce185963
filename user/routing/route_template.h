/* One of ASP.NET Core's route templates, such as "orders/{id:int}/{*rest}". */
#pragma once

#include "base/vec.h"

#define ROUTE_SEGMENT_LIMIT 64

/* Constraints that are the app's own code, or a regular expression, cannot be checked. */
enum route_fit {
	FITS_NOT,
	FITS_PERHAPS,
	FITS,
};

struct route_part {
	char *literal;	   /* in lower case; NULL for a parameter */
	char *constraints; /* "int:min(1)", or NULL */
	bool is_optional, is_catch_all;
};

struct route_segment {
	VEC(struct route_part) parts;
};

struct route_template {
	VEC(struct route_segment) segments;
	/* A digit for each segment. Of two templates that fit, the one that sorts first wins. */
	char precedence[ROUTE_SEGMENT_LIMIT + 1];
};

/* A request's path as routing sees it: decoded, without dot segments, and here in lower case. */
struct route_path {
	size_t count;
	const char *segments[ROUTE_SEGMENT_LIMIT];
	bool ends_in_slash;
	char text[512];
};

/* False if it is malformed or too long. Either way, free @template. */
bool route_template__parse(struct route_template *template, const char *text);
void route_template__free(struct route_template *template);
enum route_fit route_template__fit(const struct route_template *template,
				   const struct route_path *path);

/* Whether a path may end before this segment. */
bool route_segment__is_optional(const struct route_segment *segment);

/* False if it is too long, or one that Kestrel refuses. */
bool route_path__parse(struct route_path *path, const char *text, size_t size);
