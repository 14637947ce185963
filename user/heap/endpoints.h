/* The look that lists the routes of an ASP.NET Core app. The app makes them at its first request.
 */
#pragma once

#include "user/heap/look.h"

const char *endpoints__read(const struct look_reader *reader);
bool endpoints__deliver(struct look_delivery *delivery, struct cursor answer);
