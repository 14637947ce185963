#include "user/cmd/named_interest.h"

#include <string.h>

bool interest__add_named(struct interest *interest, const struct named_interest *known,
			 const char *list)
{
	char *copy = xstrdup(list), *rest = copy;
	bool is_known = false;

	for (const char *word; (word = strtok_r(rest, ", ", &rest));) {
		is_known = false;
		for (const struct named_interest *at = known; at->name; at++) {
			if (strcasecmp(word, at->name) != 0 && strcasecmp(word, "all") != 0)
				continue;
			interest->subjects |= at->interest.subjects;
			interest->stacks |= at->interest.stacks;
			is_known = true;
		}
		if (!is_known)
			break;
	}
	free(copy);
	return is_known;
}
