#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "user/capture/leftovers.h"
#include "user/capture/survey.h"
#include "user/cmd/session.h"

struct outcome {
	size_t examined, mended, failed;
};

static void restore_process(void *context, const struct process *process, struct runtime *runtime)
{
	struct outcome *outcome = context;
	struct process_memory memory;
	bool switches = false;
	int breakpoints;

	if (process->traceable != true)
		return;
	outcome->examined++;
	breakpoints = process_memory__open(&memory, (pid_t)process->pid, O_RDWR);
	if (breakpoints == 0) {
		switches = leftovers__restore_switches(process, runtime, memory.fd);
		breakpoints = leftovers__has_switches(process, runtime, memory.fd)
				      ? -EIO
				      : leftovers__remove_breakpoints(process, runtime, memory.fd);
	}
	process_memory__close(&memory);

	if (breakpoints < 0 && breakpoints != -ESRCH && breakpoints != -ENOENT) {
		log__error("Cannot restore %s (%" PRId64
			   "): %s. Restarting it clears all that is left.",
			   process->name, process->pid, strerror(-breakpoints));
		outcome->failed++;
	}
	if (!switches && breakpoints <= 0)
		return;
	outcome->mended++;
	text__print(stdout, process->name);
	printf(" (%" PRId64 "): %s", process->pid, switches ? "switches restored" : "");
	if (breakpoints > 0)
		printf("%s%d breakpoints removed", switches ? ", " : "", breakpoints);
	putchar('\n');
}

static const struct argp restore_argp = {
	.doc = "Undo what a clrbpf left set because it was killed together with its guardian. "
	       "Whatever a running clrbpf or the process's own settings need is left on."
	       "\vExamples:\n"
	       "  sudo clrbpf restore\n"
	       "  sudo clrbpf restore -p 1234",
	.children = (const struct argp_child[]){ { &selector_argp }, { 0 } },
};

static int run_restore(int argc, char **argv)
{
	struct session_options options = { 0 };
	struct outcome outcome = { 0 };
	bool looked;

	command__parse(&restore_argp, argc, argv, &options);
	looked = survey__each(&options.selector, restore_process, &outcome);
	session_options__free(&options);
	if (looked && !outcome.mended && !outcome.failed)
		printf("Nothing to restore in %zu .NET process%s.\n", outcome.examined,
		       outcome.examined == 1 ? "" : "es");
	return looked && !outcome.failed ? STATUS_DONE : STATUS_FAILED;
}

const struct command restore_command = { "restore", "Undo what a killed clrbpf left set",
					 &restore_argp, run_restore };
