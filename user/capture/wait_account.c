#include "user/capture/wait_account.h"

static const struct known_stack no_stack;

void known_stack__set(struct known_stack *known, struct known_stack value)
{
	stack__ref(value.stack);
	stack__unref(known->stack);
	*known = value;
}

static void send(const struct wait_sink *sink, struct known_stack where, int64_t ns,
		 bool is_guessed)
{
	if (ns > 0)
		sink->send(sink, where, ns, is_guessed && where.stack);
}

static void add_share(struct wait_group *group, struct known_stack where, double weight)
{
	vec_for_each(share, &group->shares) {
		if (share->where.stack == where.stack) {
			share->weight += weight;
			return;
		}
	}
	stack__ref(where.stack);
	vec__push(&group->shares, (struct wait_share){ where, weight });
}

static void drop_shares(struct wait_group *group)
{
	vec_for_each(share, &group->shares)
		stack__unref(share->where.stack);
	vec__free(&group->shares);
}

/* Shares out what @total_ns has over what was sent before. */
static void share_out(struct wait_group *group, uint64_t total_ns, struct known_stack otherwise,
		      const struct wait_sink *sink)
{
	int64_t unsent = (int64_t)(total_ns - group->sent_ns);
	double total_weight = 0;

	vec_for_each(share, &group->shares)
		total_weight += share->weight;
	vec_for_each(share, &group->shares)
		send(sink, share->where, (int64_t)((double)unsent * share->weight / total_weight),
		     true);
	if (!group->shares.count)
		send(sink, group->last.stack ? group->last : otherwise, unsent, true);
	group->sent_ns = MAX(group->sent_ns, total_ns);
	drop_shares(group);
}

/* If no wait of one length has been seen at a site, one of the nearest length is the best guess. */
static struct known_stack nearest_seen(const struct wait_group *groups, size_t length)
{
	for (size_t distance = 1; distance < WAIT_LENGTHS; distance++) {
		if (distance <= length && groups[length - distance].last.stack)
			return groups[length - distance].last;
		if (length + distance < WAIT_LENGTHS && groups[length + distance].last.stack)
			return groups[length + distance].last;
	}
	return no_stack;
}

static void settle_site(struct wait_account *account, const struct wire_waits *waits, size_t site,
			const struct wait_sink *sink)
{
	struct wait_group *groups = account->groups[site];

	for (size_t length = 0; length < WAIT_LENGTHS; length++)
		share_out(&groups[length], waits->unseen_ns[site][length],
			  nearest_seen(groups, length), sink);
}

static void close_wait(struct wait_account *account, int64_t ns, const struct wait_sink *sink)
{
	struct seen_wait *wait = &account->open;
	struct wait_group *group = &account->groups[wait->site][WAIT_LENGTH(ns)];

	send(sink, wait->where, ns - (int64_t)wait->sent_ns, false);
	if (wait->where.stack && wait->site != OTHER_WAITS && ns > 0) {
		known_stack__set(&group->last, wait->where);
		if (wait->stands_for)
			add_share(group, wait->where, (double)ns * wait->stands_for);
	}
	stack__unref(wait->where.stack);
	*wait = (struct seen_wait){ 0 };
}

void wait_account__update(struct wait_account *account, const struct wire_thread *record,
			  struct known_stack found, const struct wait_sink *sink)
{
	const struct wire_waits *waits = &record->waits;
	const struct wire_header *header = &record->sample.header;
	int64_t ended_ns = (int64_t)(waits->seen_ns - account->seen_ns);
	bool is_sweep = header->type == RECORD_THREAD;
	struct seen_wait *open = &account->open;
	size_t site = waits->site % WAIT_SITES;

	if (ended_ns > 0 || open->since != waits->since)
		close_wait(account, ended_ns, sink);
	account->seen_ns = MAX(account->seen_ns, waits->seen_ns);

	for (size_t i = 0; i < WAIT_SITES && (is_sweep || (record->flags & THREAD_EXITED)); i++)
		settle_site(account, waits, i, sink);
	if (record->flags & THREAD_NEW_SITE) {
		settle_site(account, waits, site, sink);
		for (size_t length = 0; length < WAIT_LENGTHS; length++)
			known_stack__set(&account->groups[site][length].last, no_stack);
	}

	if (!waits->since || waits->seen_since != waits->since || (record->flags & THREAD_ON_CPU))
		return;
	if (!open->where.stack && found.stack)
		*open = (struct seen_wait){ { stack__ref(found.stack), found.is_idle },
					    waits->since,
					    0,
					    site,
					    is_sweep ? 0 : waits->stands_for };
	if (is_sweep && open->where.stack && header->time > open->since + open->sent_ns) {
		send(sink, open->where, (int64_t)(header->time - open->since - open->sent_ns),
		     false);
		open->sent_ns = header->time - open->since;
	}
}

void wait_account__free(struct wait_account *account)
{
	stack__unref(account->open.where.stack);
	for (size_t site = 0; site < WAIT_SITES; site++) {
		for (size_t length = 0; length < WAIT_LENGTHS; length++) {
			stack__unref(account->groups[site][length].last.stack);
			drop_shares(&account->groups[site][length]);
		}
	}
}
