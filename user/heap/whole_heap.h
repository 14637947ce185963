/* The look that walks the whole heap: what is alive, and who holds it. */
#pragma once

#include "user/heap/look.h"

const char *whole_heap__read(const struct look_reader *reader);
bool whole_heap__deliver(struct look_delivery *delivery, struct cursor answer);
