#include "user/serve/cooldown.h"

#include <uthash.h>

#define ENTRY_LIMIT 1024

/* The table is in order of @fired. */
struct cooldown {
	char *key;
	int64_t fired;
	UT_hash_handle hh;
};

static void forget_oldest(struct cooldown **all)
{
	struct cooldown *oldest = *all;

	HASH_DEL(*all, oldest);
	free(oldest->key);
	free(oldest);
}

bool cooldown__admit(struct cooldown **all, const char *condition, const char *app, int64_t now,
		     int64_t period_ns)
{
	char *key = xasprintf("%s\n%s", condition, app);
	struct cooldown *entry;

	while (*all && (now - (*all)->fired >= period_ns || HASH_COUNT(*all) > ENTRY_LIMIT))
		forget_oldest(all);
	HASH_FIND_STR(*all, key, entry);
	if (entry) {
		free(key);
		return false;
	}
	entry = xcalloc(1, sizeof(*entry));
	*entry = (struct cooldown){ key, now };
	HASH_ADD_KEYPTR(hh, *all, key, strlen(key), entry);
	return true;
}

void cooldown__free(struct cooldown **all)
{
	while (*all)
		forget_oldest(all);
}
