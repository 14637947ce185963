/* The constraints that ASP.NET Core has built in for route parameters. */
#pragma once

#include "user/routing/route_template.h"

/* @constraints is a list such as "int:range(1,9)". @value is in lower case. */
enum route_fit route_constraints__check(const char *constraints, const char *value);
