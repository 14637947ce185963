#include "user/serve/chain_series.h"

struct chain_series chain_series__make(void)
{
	return (struct chain_series){
		.waits = label_counts__make(), label_counts__make(), label_counts__make(), UNKNOWN
	};
}

/* The groups come largest first, so it is the rarest that are past the limit on labels. */
static void count_awaits(struct chain_series *series)
{
	tally__free(&series->waits);
	tally__free(&series->methods);
	for (int kind = 0; series->awaits.summary && await_kind_names[kind]; kind++)
		label_counts__add(&series->waits, await_kind_names[kind], 0);
	vec_for_each(group, &series->awaits.groups) {
		if (group->is_idle)
			continue;
		label_counts__add(&series->waits, enum__name(await_kind_names, group->wait->kind),
				  group->count);
		label_counts__add(&series->methods, group->first->await.method, group->count);
	}
	chain_look__free(&series->awaits);
}

static void count_requests(struct chain_series *series)
{
	const struct chain_look *look = &series->requests;

	tally__free(&series->routes);
	series->oldest_request_ns = look->summary && !look->groups.count ? 0 : UNKNOWN;
	vec_for_each(group, &look->groups) {
		label_counts__add(&series->routes,
				  group->route && !*group->route ? "/" : group->route,
				  group->count);
		series->oldest_request_ns = MAX(series->oldest_request_ns, group->oldest_ns);
	}
	chain_look__free(&series->requests);
}

void chain_series__add(struct chain_series *series, const struct event *event)
{
	if (chain_look__add(&series->awaits, SUBJECT_AWAITS, event) || series->awaits.failure)
		count_awaits(series);
	if (chain_look__add(&series->requests, SUBJECT_REQUESTS, event) || series->requests.failure)
		count_requests(series);
}

void chain_series__free(struct chain_series *series)
{
	chain_look__free(&series->awaits);
	chain_look__free(&series->requests);
	tally__free(&series->waits);
	tally__free(&series->methods);
	tally__free(&series->routes);
}
