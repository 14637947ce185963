#include "user/cmd/event_choice.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int event_choice__level(const char *text)
{
	static const char *const names[] = {
		"logalways", "critical", "error", "warning", "informational", "verbose",
	};

	for (int level = 0; level <= LEVEL_VERBOSE; level++)
		if ((text[0] == '0' + level && !text[1]) || strcasecmp(text, names[level]) == 0)
			return level ?: LEVEL_VERBOSE;
	return strcasecmp(text, "info") == 0 ? LEVEL_INFORMATION : 0;
}

uint64_t event_choice__allowed_keywords(void)
{
	uint64_t allowed = 0;

	for (const struct keyword *keyword = keywords; keyword->name; keyword++)
		allowed |= keyword->refusal ? 0 : keyword->bits;
	return allowed;
}

static char *refuse(uint64_t bits)
{
	const struct keyword *keyword = keywords;
	uint64_t refused = bits & ~event_choice__allowed_keywords(), first = refused & -refused;

	while (keyword->name && keyword->bits != first)
		keyword++;
	return xasprintf(
		"keyword %#" PRIx64 " (%s) is refused: %s. Those that can be had add up to "
		"%#" PRIx64,
		first, keyword->name ?: "unknown",
		keyword->refusal ?: "its side effects on the process have not been checked",
		event_choice__allowed_keywords());
}

char *event_choice__mask(bool *chosen, uint64_t bits, int level)
{
	bool any = false;

	if (bits & ~event_choice__allowed_keywords())
		return refuse(bits);
	for (size_t i = 0; i < payload_count; i++) {
		if ((int)payloads[i].level > level ||
		    (payloads[i].keyword && !(payloads[i].keyword & bits)))
			continue;
		chosen[i] = true;
		any |= payloads[i].keyword != 0;
	}
	return any ? NULL
		   : xstrdup("no event has those keywords at that level; 5 is the most verbose");
}

char *event_choice__keywords(bool *chosen, const char *text, int level)
{
	uint64_t bits = 0;

	while (*(text += strspn(text, "+, "))) {
		const struct keyword *keyword = keywords;
		size_t length = strcspn(text, "+, ");

		while (keyword->name && (strlen(keyword->name) != length ||
					 strncasecmp(keyword->name, text, length) != 0))
			keyword++;
		if (!keyword->name)
			return xasprintf("'%.*s' is not a keyword; --list shows them", (int)length,
					 text);
		bits |= keyword->bits;
		text += length;
	}
	return event_choice__mask(chosen, bits, level);
}

static char *choose_name(bool *chosen, char *name)
{
	char *slash = strchr(name, '/'), *versioned;
	bool any = false;

	if (slash) /* as PerfView writes them */
		memmove(slash, slash + 1, strlen(slash));
	versioned = xasprintf("%s_V[0-9]", name);
	for (size_t i = 0; i < payload_count; i++) {
		if (fnmatch(name, payloads[i].name, FNM_CASEFOLD) != 0 &&
		    fnmatch(versioned, payloads[i].name, FNM_CASEFOLD) != 0)
			continue;
		chosen[i] = any = true;
	}
	free(versioned);
	return any ? NULL
		   : xstrdup("no such event can be traced; --list shows which can, and why others "
			     "cannot");
}

char *event_choice__names(bool *chosen, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *word, *problem = NULL;

	while (!problem && (word = strsep(&rest, ", ")))
		if (*word)
			problem = choose_name(chosen, word);
	free(copy);
	return problem;
}
