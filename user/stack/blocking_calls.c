#include "user/stack/blocking_calls.h"

#include "usdt/runtime_calls.h"

static const struct {
	const char *entry;
	const char *symbol; /* of an FCall; a QCall's is the name of its entry */
} known[BLOCKING_CALL_COUNT] = {
	{ "ObjWait", "ObjectNative::WaitTimeout" },
	{ "Join", "ThreadNative::Join" },
	{ "SleepInternal", "ThreadNative::Sleep" },
	{ "Monitor_Wait" },
	{ "ThreadNative_Join" },
	{ "ThreadNative_Sleep" },
};

static void note(void *context, const struct runtime_call *call)
{
	struct blocking_calls *calls = context;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (call->is_fcall == (known[i].symbol != NULL) &&
		    strcmp(call->name, known[i].entry) == 0)
			calls->functions[i] = call->function;
}

void blocking_calls__find(struct blocking_calls *calls, struct elf_file *file)
{
	if (elf_file__export(file, "g_dacTable", NULL))
		runtime_calls__each(file, note, calls);
}

const char *blocking_calls__name(const struct blocking_calls *calls, uint64_t function)
{
	for (size_t i = 0; function && i < ARRAY_SIZE(known); i++)
		if (calls->functions[i] == function)
			return known[i].symbol ?: known[i].entry;
	return NULL;
}
