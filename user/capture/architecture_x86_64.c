#include "user/capture/architecture.h"

const bool architecture_traces_faults = true;

const char *architecture__problem(uint32_t subject UNUSED)
{
	return NULL;
}
