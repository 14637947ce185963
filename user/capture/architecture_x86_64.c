#include "user/capture/architecture.h"

#include <string.h>

#include "base/text.h"

const bool architecture_traces_faults = true;

const char *architecture__problem(uint32_t subject UNUSED)
{
	return NULL;
}

/* A system call without arguments is one function for both ABIs, and the kernel names either. */
const char *architecture__native_alias(char *name)
{
	static const char native[] = { '_', '_', 'x', '6', '4' };

	if (!text__starts_with(name, "__ia32_sys_"))
		return name;
	return memcpy(name + 1, native, sizeof(native));
}
