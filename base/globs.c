#include "base/globs.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ",;|"

bool glob__matches(const char *glob, const char *text)
{
	/* Brackets are common in the name of a type, and mean something else in a glob. */
	return text && (!strcasecmp(glob, text) || !fnmatch(glob, text, FNM_CASEFOLD));
}

bool globs__next(const char **list, char glob[GLOB_SIZE])
{
	const char *start = *list + strspn(*list, SEPARATORS " "), *end = start;

	for (int depth = 0; *end && (depth > 0 || !strchr(SEPARATORS, *end)); end++)
		depth += !!strchr("<[(", *end) - !!strchr(">])", *end);
	*list = end;
	while (end > start && end[-1] == ' ')
		end--;
	snprintf(glob, GLOB_SIZE, "%.*s", (int)(end - start), start);
	return end > start;
}

bool globs__match(const char *list, const char *text)
{
	bool matches = glob__matches(list, text);
	char glob[GLOB_SIZE];

	if (!strpbrk(list, SEPARATORS))
		return matches;
	while (!matches && globs__next(&list, glob))
		matches = glob__matches(glob, text);
	return matches;
}
