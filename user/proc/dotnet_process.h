/* One process's runtime, for a command that only reads it and so needs no capture. */
#pragma once

#include "clr/runtime.h"

struct dotnet_process {
	pid_t pid;
	struct process_memory memory;
	struct clr_runtime *clr;
};

/* False after logging why. Either way, close it. It must not be moved while it is open. */
bool dotnet_process__open(struct dotnet_process *process, pid_t pid);
void dotnet_process__close(struct dotnet_process *process);
