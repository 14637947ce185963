/* How a process ended, for those who must tell a crash from an orderly stop. */
#pragma once

#include "user/model/event.h"

enum ending {
	ENDING_NORMAL,	  /* status 0, an exec, or not known */
	ENDING_ASKED,	  /* SIGTERM, SIGINT or SIGHUP */
	ENDING_FAILED,	  /* a status other than 0 */
	ENDING_SIGNAL,	  /* any other signal */
	ENDING_UNHANDLED, /* an exception */
	ENDING_OOM_KILL,
};

enum ending ending__of(const struct exit_event *exit);

static inline bool ending__is_crash(enum ending ending)
{
	return ending >= ENDING_FAILED;
}

/* "SIGKILL", or "a signal" for one without a name. */
const char *signal__name(int64_t signal);

#define OUT_OF_MEMORY_EXCEPTION "System.OutOfMemoryException"
