#include "user/proc/dotnet_process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "user/proc/scan.h"

static void explain(pid_t pid, int err)
{
	if (err == -ESRCH)
		log__error("there is no process %d. 'clrbpf ps' lists the .NET processes.", pid);
	else if (err == -ENOENT)
		log__error("process %d is not running .NET. 'clrbpf ps' lists those that are.",
			   pid);
	else if (err == -ENOTSUP)
		log__error("the runtime of process %d is not CoreCLR for this processor, and "
			   "cannot be read. 'clrbpf ps' says what it is.",
			   pid);
	else
		log__error("cannot read process %d: %s.%s", pid, strerror(-err),
			   geteuid() ? " Run it with sudo." : "");
}

bool dotnet_process__open(struct dotnet_process *process, pid_t pid)
{
	struct scanner *scanner = scanner__new();
	struct runtime_mapping mapping;
	int err = scanner__find_runtime(scanner, pid, &mapping);

	scanner__free(scanner);
	*process = (struct dotnet_process){ pid, process_memory__from_fd(-1) };
	if (!err)
		err = process_memory__open(&process->memory, pid, O_RDONLY);
	if (!err)
		process->clr = runtime_mapping__reader(&mapping, &process->memory.memory);
	if (!process->clr)
		explain(pid, err ?: -ENOTSUP);
	return process->clr;
}

void dotnet_process__close(struct dotnet_process *process)
{
	clr_runtime__free(process->clr);
	process_memory__close(&process->memory);
}
