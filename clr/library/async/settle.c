#include "clr/library/async/settle.h"

#define DUPLICATE WAITS_KIND_COUNT

/* One that starts at its thread is only the lower part of any that passes through that thread. */
static bool starts_at_thread(const struct async_chain *chain)
{
	return !chain->thread_depth && !chain->request.exists;
}

static bool has_better_claim(const struct async_chain *a, const struct async_chain *b)
{
	if (starts_at_thread(a) != starts_at_thread(b))
		return starts_at_thread(b);
	return a->thread.votes > b->thread.votes;
}

static struct async_chain *owner_of(const struct set *owners, int32_t own_tid)
{
	struct async_chain *owner;

	set_for_each_match(owner, owners, set__hash_word(own_tid))
		if (owner->thread.own_tid == own_tid)
			break;
	return owner;
}

static void settle_threads(struct async_chains *chains)
{
	struct set owners = { 0 };

	vec_for_each(chain, &chains->all) {
		int32_t own_tid = chain->thread.own_tid;
		struct async_chain *owner = owner_of(&owners, own_tid);

		if (!own_tid || (owner && !has_better_claim(chain, owner)))
			continue;
		if (owner)
			set__remove(&owners, set__hash_word(own_tid), owner);
		set__add(&owners, set__hash_word(own_tid), chain);
	}
	vec_for_each(chain, &chains->all) {
		const struct async_chain *owner = owner_of(&owners, chain->thread.own_tid);

		if (!owner || !has_better_claim(owner, chain))
			continue;
		chain->wait = async_wait__of(starts_at_thread(chain) ? DUPLICATE : WAITS_NOT);
		chain->depth = chain->thread_depth;
		chain->thread.own_tid = 0;
	}
	set__free(&owners);
}

static const struct async_wait *user_of(const struct set *users, uint64_t pool)
{
	const struct async_wait *user;

	set_for_each_match(user, users, set__hash_word(pool))
		if (user->pool == pool)
			break;
	return user;
}

/* A pool does not list the connections that are in use, but their calls know the pool. */
static void settle_pools(struct async_chains *chains)
{
	struct set users = { 0 };

	vec_for_each(chain, &chains->all)
		if (chain->wait.pool && chain->wait.fd >= 0 && !user_of(&users, chain->wait.pool))
			set__add(&users, set__hash_word(chain->wait.pool), &chain->wait);
	vec_for_each(chain, &chains->all) {
		const struct async_wait *user = user_of(&users, chain->wait.pool);

		if (!user || chain->wait.fd >= 0)
			continue;
		chain->wait.fd = user->fd;
		chain->wait.port = user->port;
		chain->wait.address = user->address ?: chain->wait.address;
	}
	set__free(&users);
}

static void drop_duplicates(struct async_chains *chains)
{
	size_t kept = 0;

	vec_for_each(chain, &chains->all)
		if (chain->wait.kind != DUPLICATE)
			chains->all.items[kept++] = *chain;
	chains->all.count = kept;
}

void async_chains__settle(struct async_chains *chains)
{
	settle_threads(chains);
	drop_duplicates(chains);
	settle_pools(chains);
}
