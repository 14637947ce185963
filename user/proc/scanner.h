/* What scan.c and describe.c share. */
#pragma once

#include "user/proc/host_files.h"
#include "user/proc/ports.h"
#include "user/proc/scan.h"

struct verdict;

struct scanner {
	struct verdict *verdicts; /* by file, oldest first */
	struct host_files host;
	struct listeners listeners;
};
