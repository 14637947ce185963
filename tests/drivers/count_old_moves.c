/*
 * Usage: count_old_moves PID
 *
 * Prints the count by which readers of the heap tell that old objects may have moved.
 */
#include <inttypes.h>
#include <stdio.h>

#include "user/proc/dotnet_process.h"

int main(int argc, char **argv)
{
	struct dotnet_process process;
	struct gc_epoch epoch;

	if (argc != 2 || !dotnet_process__open(&process, (pid_t)strtol(argv[1], NULL, 10)) ||
	    clr_runtime__open(process.clr, CLR_HEAP) || !gc_heap__epoch(&process.clr->gc, &epoch))
		return 2;
	printf("%" PRIu64 "\n", epoch.old_moves);
	dotnet_process__close(&process);
	return 0;
}
