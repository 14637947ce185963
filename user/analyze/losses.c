#include "user/analyze/losses.h"

#include "base/text.h"
#include "base/units.h"

#define DISTINCT_LIMIT 32
#define TEXT_LIMIT 300

static struct loss *find_or_add(struct losses *losses, const char *what, const char *reason)
{
	vec_for_each(loss, &losses->all)
		if (!strncmp(loss->what, what, TEXT_LIMIT) &&
		    !strncmp(loss->reason, reason, TEXT_LIMIT))
			return loss;
	if (losses->all.count == DISTINCT_LIMIT) {
		what = "more";
		reason = "too many kinds to list";
	}
	if (losses->all.count <= DISTINCT_LIMIT)
		vec__push(&losses->all, (struct loss){ .what = xstrndup(what, TEXT_LIMIT),
						       .reason = xstrndup(reason, TEXT_LIMIT) });
	return &losses->all.items[losses->all.count - 1];
}

void losses__add(struct losses *losses, const struct lost_event *lost)
{
	struct loss *loss = find_or_add(losses, lost->what ?: "events", lost->reason ?: "");

	loss->gaps++;
	total__add(&loss->count, lost->count);
	total__add(&loss->duration_ns, lost->duration_ns);
}

void losses__free(struct losses *losses)
{
	vec_for_each(loss, &losses->all) {
		free(loss->what);
		free(loss->reason);
	}
	vec__free(&losses->all);
}

char *loss__describe(const struct loss *loss)
{
	char amount[64] = "";

	if (loss->count)
		snprintf(amount, sizeof(amount), " (%s)", units__count(loss->count).text);
	else if (loss->duration_ns)
		snprintf(amount, sizeof(amount), " (for %s%s)",
			 units__duration(loss->duration_ns).text, loss->gaps > 1 ? " in all" : "");
	return xasprintf("Lost: %s%s%s%s.", loss->what, amount, loss->reason[0] ? ": " : "",
			 loss->reason);
}
