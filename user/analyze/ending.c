#include "user/analyze/ending.h"

#include <signal.h>

/* When a signal asks it to stop, the runtime exits with this plus the signal's number. */
#define SIGNAL_STATUS_BASE 128

static bool asks_to_stop(int64_t signal)
{
	return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

enum ending ending__of(const struct exit_event *exit)
{
	if (exit->oom_killed > 0)
		return ENDING_OOM_KILL;
	if (exit->unhandled)
		return ENDING_UNHANDLED;
	if (asks_to_stop(exit->signal) || asks_to_stop(exit->code - SIGNAL_STATUS_BASE))
		return ENDING_ASKED;
	if (exit->signal > 0)
		return ENDING_SIGNAL;
	return exit->code > 0 ? ENDING_FAILED : ENDING_NORMAL;
}

const char *signal__name(int64_t signal)
{
#define NAMED(signal) [signal] = #signal
	static const char *const names[] = {
		NAMED(SIGHUP),	NAMED(SIGINT),	NAMED(SIGQUIT), NAMED(SIGILL),	NAMED(SIGTRAP),
		NAMED(SIGABRT), NAMED(SIGBUS),	NAMED(SIGFPE),	NAMED(SIGKILL), NAMED(SIGUSR1),
		NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
		NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),
	};

	return (uint64_t)signal < ARRAY_SIZE(names) && names[signal] ? names[signal] : "a signal";
}
