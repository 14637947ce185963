#include "user/heap/chain_readers.h"

#include <errno.h>

#include "base/clock.h"
#include "clr/library/async/completers.h"
#include "clr/library/async/in_flight.h"
#include "clr/library/async/pending.h"
#include "user/heap/chain_events.h"
#include "user/heap/chain_wire.h"
#include "user/heap/reader.h"

/* The first may only learn the types of roots. */
#define WALKS_PER_READING 2
#define DEFAULT_SAMPLE_HZ 19
/* Samples take at most a two-hundredth of the time, and so do the walks that they need. */
#define COST_FACTOR 200
#define BURST_NS (10 * NS_PER_MS)
/* At a rate that was asked for, a tenth. */
#define ASKED_COST_FACTOR 10
/* The first that find requests also read types and metadata, and are not charged. */
#define FREE_SAMPLES 2
#define SAMPLE_PATIENCE_NS NS_PER_SEC
/* The parent has work with each sample and each chain too, and more with each thread that it
 * unwinds. */
#define PARENT_CHAIN_NS (3 * NS_PER_US)
#define PARENT_SAMPLE_NS (50 * NS_PER_US)
#define PARENT_THREAD_NS (100 * NS_PER_US)

struct chain_look {
	struct async_reader reader;
	struct in_flight flight;
	struct async_chains chains;
	size_t sites_sent;
};

/* It lasts as long as the worker. */
static struct chain_look *begin(const struct look_reader *reader)
{
	static struct chain_look look;

	async_reader__init(&look.reader, reader->runtime, &reader->walk);
	in_flight__init(&look.flight, &look.reader);
	return &look;
}

static void send_chains(struct chain_look *look, int64_t weight_ns)
{
	struct look_answer answer;

	look_answer__begin(&answer);
	chain_wire__write(answer.out, &look->reader, &look->chains, weight_ns, &look->sites_sent);
	look_answer__send(&answer);
}

/* Only the parent can name a runtime-async method, so any of those may be the app's. */
static bool may_be_shown(const struct async_reader *reader, const struct async_chains *chains,
			 const struct async_chain *chain)
{
	bool is_own = chain->request.exists;

	for (size_t i = chain->first_step; i < chain->first_step + chain->depth; i++) {
		const struct async_site *site = reader->sites.items[chains->steps.items[i].site];
		const struct frame frame = { FRAME_MANAGED, site->name, site->module };

		if (site->name && strstr(site->name, HOST_WAITS_FOR_SHUTDOWN))
			return false;
		is_own |= site->code || (site->name && site->module && frame__is_own(&frame));
	}
	return is_own;
}

const char *awaits__read(const struct look_reader *reader)
{
	struct chain_look *look = begin(reader);
	int err = pending_calls__read(&look->reader, &look->chains);

	if (err)
		return heap_search__explain(err);
	completers__find(&look->reader, &look->chains, reader->walk, may_be_shown);
	send_chains(look, 0);
	return NULL;
}

static bool any_waits(const struct async_chains *chains, enum async_wait_kind kind)
{
	vec_for_each(chain, &chains->all)
		if (chain->wait.kind == kind)
			return true;
	return false;
}

static int walk_for_roots(struct chain_look *look)
{
	int err = 0;

	for (int walks = 0;
	     walks < WALKS_PER_READING && !err && in_flight__needs_walk(&look->flight); walks++)
		if (!in_flight__walk(&look->flight))
			err = in_flight__read(&look->flight, &look->chains);
	return err;
}

const char *requests__read(const struct look_reader *reader)
{
	struct chain_look *look = begin(reader);
	int err;

	look->reader.request_detail = reader->request->with_paths ? REQUEST_PATH : REQUEST_AGE;
	err = in_flight__read(&look->flight, &look->chains) ?: walk_for_roots(look);
	/* What is below such a task knows the way up to it, and must be searched for. */
	if (!err &&
	    (any_waits(&look->chains, WAITS_FOR_RELAY) ||
	     any_waits(&look->chains, WAITS_FOR_TASK) ||
	     any_waits(&look->chains, WAITS_FOR_AWAITER)) &&
	    !pending_calls__read(&look->reader, NULL))
		err = in_flight__read(&look->flight, &look->chains) ?: walk_for_roots(look);
	if (err)
		return heap_search__explain(err);
	send_chains(look, 0);
	return NULL;
}

struct sampler {
	struct chain_look *look;
	int64_t period_ns, cost_factor, end_ns;
	int64_t paid_until,
		walks_paid_until; /* when the time for the work so far will have passed */
	int64_t found_count;	  /* samples that have found requests */
	uint64_t seed;
};

static int64_t cpu_time(void)
{
	return clock__read(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns the CPU time that it took. Walks are paced apart from samples, and the first is free. */
static int64_t walk_if_due(struct sampler *sampler, int *err)
{
	struct chain_look *look = sampler->look;
	int64_t began = cpu_time(), spent;

	if (*err || !in_flight__needs_walk(&look->flight) ||
	    clock__monotonic() < sampler->walks_paid_until)
		return 0;
	look->reader.deadline_ns = sampler->end_ns;
	*err = walk_for_roots(look);
	spent = cpu_time() - began;
	sampler->walks_paid_until =
		clock__monotonic() + (sampler->walks_paid_until ? spent * COST_FACTOR : 0);
	return spent;
}

/* Returns what it has cost. */
static int64_t take_sample(struct sampler *sampler, int64_t weight_ns)
{
	struct chain_look *look = sampler->look;
	int64_t cost = PARENT_SAMPLE_NS - cpu_time() + look->reader.setup_ns;
	int err;

	look->reader.deadline_ns = clock__monotonic() + SAMPLE_PATIENCE_NS;
	err = in_flight__read(&look->flight, &look->chains);
	cost -= walk_if_due(sampler, &err);
	if (err) {
		async_chains__rewind(&look->chains, (struct chains_mark){ 0 });
		look->chains.incomplete = heap_search__explain(err);
	}
	if (look->chains.all.count || look->chains.torn || err)
		send_chains(look, weight_ns);
	vec_for_each(chain, &look->chains.all)
		cost += chain->thread.own_tid ? PARENT_THREAD_NS : PARENT_CHAIN_NS;
	if (look->chains.all.count && ++sampler->found_count <= FREE_SAMPLES)
		return 0;
	return cost + cpu_time() - look->reader.setup_ns;
}

/* The gaps vary, or the samples could fall into step with a timer of the app's. */
static void rest(struct sampler *sampler, int64_t sampled_at, int64_t cost_ns)
{
	int64_t gap_ns, wake_at;

	sampler->paid_until =
		MAX(sampler->paid_until, sampled_at - BURST_NS * sampler->cost_factor) +
		cost_ns * sampler->cost_factor;
	sampler->seed = set__hash_word(sampler->seed + 1);
	gap_ns = MAX(sampler->period_ns, sampler->paid_until - sampled_at);
	wake_at = MIN(sampled_at + gap_ns / 2 + (int64_t)(sampler->seed % gap_ns), sampler->end_ns);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ wake_at / NS_PER_SEC, wake_at % NS_PER_SEC }, NULL);
}

const char *request_samples__read(const struct look_reader *reader)
{
	int hz = MAX(reader->request->sample_hz, 0);
	struct sampler sampler = { begin(reader), NS_PER_SEC / (hz ?: DEFAULT_SAMPLE_HZ),
				   hz ? ASKED_COST_FACTOR : COST_FACTOR, reader->walk.deadline_ns,
				   .seed = clock__monotonic() };
	int64_t sampled_at = clock__monotonic() - sampler.period_ns;

	while (sampled_at < sampler.end_ns && clr_runtime__exists(reader->runtime)) {
		int64_t now = clock__monotonic();
		int64_t cost_ns = take_sample(&sampler, now - sampled_at);

		sampled_at = now;
		rest(&sampler, now, cost_ns);
	}
	return NULL;
}
