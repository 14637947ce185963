#include "user/model/source.h"

const char *const subject_names[] = {
	"gc",	   "jit",    "exceptions", "locks",  "alloc", "cpu",	    "off-cpu",
	"threads", "pauses", "usage",	   "events", "calls", "induced-gc", NULL,
};
