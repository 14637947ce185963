#include "user/serve/exits.h"

#include <uthash.h>

#include "user/analyze/ending.h"
#include "user/serve/exposition.h"

static const char *const reason_labels[] = {
	[ENDING_NORMAL] = "reason=\"normal\"",	     [ENDING_ASKED] = "reason=\"terminated\"",
	[ENDING_FAILED] = "reason=\"failed\"",	     [ENDING_SIGNAL] = "reason=\"signal\"",
	[ENDING_UNHANDLED] = "reason=\"exception\"", [ENDING_OOM_KILL] = "reason=\"oom_kill\"",
};

/* The table is in order of @seen. */
struct exits {
	char *labels;
	int64_t seen;
	int64_t counts[ARRAY_SIZE(reason_labels)];
	UT_hash_handle hh;
};

static struct exits *touch(struct exits **all, const char *labels, int64_t now)
{
	struct exits *app;

	HASH_FIND_STR(*all, labels, app);
	if (app) {
		HASH_DEL(*all, app);
	} else {
		app = xcalloc(1, sizeof(*app));
		app->labels = xstrdup(labels);
	}
	app->seen = now;
	HASH_ADD_KEYPTR(hh, *all, app->labels, strlen(app->labels), app);
	return app;
}

void exits__touch(struct exits **all, const char *labels, int64_t now)
{
	touch(all, labels, now);
}

void exits__add(struct exits **all, const char *labels, const struct event *exit)
{
	if (exit->exit.exec <= 0)
		touch(all, labels, exit->time)->counts[ending__of(&exit->exit)]++;
}

void exits__expire(struct exits **all, int64_t cutoff, size_t limit)
{
	struct exits *app, *next;

	HASH_ITER(hh, *all, app, next) {
		if (app->seen >= cutoff && HASH_COUNT(*all) <= limit)
			continue;
		HASH_DEL(*all, app);
		free(app->labels);
		free(app);
	}
}

void exits__write(const struct exits *all, FILE *out)
{
	static const struct family family = { "dotnet_process_exits_total", METRIC_COUNTER,
					      "Processes of the app that ended, by reason." };

	family__write_header(&family, out);
	for (const struct exits *app = all; app; app = app->hh.next)
		for (size_t i = 0; i < ARRAY_SIZE(reason_labels); i++)
			family__write(&family, out, app->labels, reason_labels[i], app->counts[i]);
}
