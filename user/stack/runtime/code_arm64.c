#include "user/stack/runtime/findings.h"

/* The stubs of arm64 all begin alike. They stay nameless, and fold into the runtime's frame. */
const char *runtime_code__stub_work(struct cursor code UNUSED)
{
	return NULL;
}
