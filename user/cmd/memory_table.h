/* The parts of a process's memory, as a table for a terminal. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"

/* With @before, which may be NULL, it also shows how each part has changed. */
void memory_table__print(FILE *out, const struct memory_event *now,
			 const struct memory_event *before);
