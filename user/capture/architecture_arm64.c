#include "user/capture/architecture.h"
#include "user/model/source.h"

const bool architecture_traces_faults = false;

const char *architecture__problem(uint32_t subject)
{
	switch (subject) {
	case SUBJECT_CALLS:
		return "clrbpf cannot time a method's calls on arm64";
	case SUBJECT_UNMANAGED:
		return "sampling native memory takes tracepoints for page faults, which arm64 "
		       "lacks";
	case SUBJECT_TLS:
		return "clrbpf cannot see requests within TLS on arm64";
	default:
		return NULL;
	}
}

const char *architecture__native_alias(char *name) // NOLINT(readability-non-const-parameter)
{
	return name;
}
