/* Which of an app's routes ASP.NET Core would choose for a request. */
#pragma once

#include "base/util.h"

#define ROUTER_LIMIT 16384

struct router;

struct route_match {
	const char *route; /* as it was added; NULL if none fits, or it cannot be told which */
	bool is_certain;   /* else it has a constraint that could not be checked, but no rival */
};

struct router *router__new(void);
void router__free(struct router *router);

/* @method is NULL for any. False if the template is not understood, or there are too many. */
bool router__add(struct router *router, const char *method, const char *route);
/* @path is as it was sent, without its query string. */
struct route_match router__match(const struct router *router, const char *method, const char *path,
				 size_t size);
