/* Events as bytes, from a worker to the process that started it. Only numbers and text travel. */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "user/model/event.h"

void event_wire__write(FILE *out, const struct event *event);
/*
 * The bytes cannot be trusted. False at their end, or if they make no sense. The event's text
 * points into them, and it has neither a time nor a process.
 */
bool event_wire__read(struct cursor *bytes, struct event *event);
