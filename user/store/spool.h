/* A database needs a file that can seek, so one that goes through a pipe waits in a spool. */
#pragma once

#include "base/util.h"

/* A file with no name, which goes when it is closed. A descriptor or a negative errno. */
int spool__create(void);
/* Copies from the position of @from to its end. Returns 0 or a negative errno. */
int spool__copy(int from, int to);
