#include "user/cmd/provider_choice.h"

#include <errno.h>
#include <string.h>

#include "base/providers.h"
#include "user/cmd/event_choice.h"

#define NAME_LIMIT 256

/* These sample by stopping the runtime, or make it walk its methods and its heap. */
static bool is_native(const char *name)
{
	static const char *const prefixes[] = { RUNTIME_PROVIDER, EVENT_PIPE_PROVIDER_PREFIX, "*" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static char *add_managed(provider_list *managed, struct ipc_provider provider)
{
	if (!*provider.name || strlen(provider.name) > NAME_LIMIT)
		return xstrdup("a provider needs a name, such as System.Net.Http");
	if (is_native(provider.name))
		return xasprintf("%s is refused: it would stop or slow the process", provider.name);
	if (managed->count == IPC_PROVIDER_LIMIT ||
	    (provider.arguments && strlen(provider.arguments) > IPC_ARGUMENTS_LIMIT))
		return xasprintf("a session takes %d providers, each with %d bytes of arguments",
				 IPC_PROVIDER_LIMIT, IPC_ARGUMENTS_LIMIT);
	provider.name = xstrdup(provider.name);
	provider.arguments = provider.arguments ? xstrdup(provider.arguments) : NULL;
	vec__push(managed, provider);
	return NULL;
}

static char *parse_provider(bool *chosen, provider_list *managed, char *text)
{
	struct ipc_provider provider = { strsep(&text, ":"), UINT64_MAX };
	const char *mask = strsep(&text, ":") ?: "", *level = strsep(&text, ":") ?: "";
	bool has_mask = *mask && strcmp(mask, "*") != 0;
	char *end = "";

	provider.level = *level ? event_choice__level(level) : LEVEL_INFORMATION;
	provider.arguments = text && *text ? text : NULL;
	if (!provider.level)
		return xstrdup("the level is 0 to 5, or a name such as informational or verbose");
	errno = 0;
	if (has_mask)
		provider.keywords = strtoull(mask, &end, 16);
	if (errno || *end)
		return xstrdup("the keywords are a hexadecimal mask, such as 0x8008");

	if (strcasecmp(provider.name, RUNTIME_PROVIDER) != 0)
		return add_managed(managed, provider);
	if (provider.arguments)
		return xstrdup("this provider takes no arguments after its level");
	return event_choice__mask(chosen,
				  has_mask ? provider.keywords : event_choice__allowed_keywords(),
				  (int)provider.level);
}

char *provider_choice__parse(bool *chosen, provider_list *managed, const char *text)
{
	char *problem = NULL;

	while (!problem && *(text += strspn(text, ", "))) {
		bool is_quoted = false;
		size_t length = 0;
		char *one;

		for (; text[length] && (is_quoted || !strchr(", ", text[length])); length++)
			is_quoted ^= text[length] == '"';
		one = xasprintf("%.*s", (int)length, text);
		problem = parse_provider(chosen, managed, one);
		free(one);
		text += length;
	}
	return problem;
}

void provider_choice__add_thread_pool(provider_list *managed, const bool *chosen)
{
	bool wanted = false;

	for (size_t i = 0; i < payload_count; i++)
		wanted |= chosen[i] && payloads[i].keyword == KEYWORD_THREADING;
	if (wanted)
		vec__push(managed, (struct ipc_provider){ xstrdup(RUNTIME_PROVIDER),
							  KEYWORD_THREADING, LEVEL_INFORMATION });
}

bool provider_list__has(const provider_list *list, const char *name)
{
	vec_for_each(provider, list)
		if (name && strcasecmp(provider->name, name) == 0)
			return true;
	return false;
}

void provider_list__free(provider_list *list)
{
	vec_for_each(provider, list) {
		free(provider->name);
		free(provider->arguments);
	}
	vec__free(list);
}
