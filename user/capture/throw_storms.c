#include "user/capture/throw_storms.h"

#include "base/clock.h"
#include "clr/event_counts.h"
#include "user/capture/arm.h"

/* What the probe adds to a throw, and the part of clrbpf's budget that a process may pay so. */
#define THROW_COST_NS 3000
#define BUDGET_PART 0.2
#define SHORTEST_WATCH_NS (50 * NS_PER_MS)
#define LONGEST_REST_NS (3 * NS_PER_SEC / 2)
/* A rest is so many times as long as the watch before it: by chance, to fall in step with nothing.
 */
#define LEAST_REST_FACTOR 13
#define REST_FACTORS 13
/* The two totals differ by the throws under way, so these are reported only when the storm is over.
 */
#define THROWS_UNDER_WAY 256
/* Of the throws in one watch: fewer tell nothing, and a smaller share is only those under way. */
#define LEAST_WATCHED 100
#define LEAST_SILENT_SHARE 0.05

enum storm_phase {
	STORM_NONE,
	STORM_SAMPLED,
	STORM_OVER, /* and the last that were missed are yet to be counted */
};

struct throw_storm {
	struct event_counts counts;
	enum storm_phase phase;
	int64_t watched_from, next_turn, rested_until;

	/* Both totals at the last reading. */
	int64_t read_at; /* 0 if there was none */
	uint32_t counted;
	uint64_t probed;
	int64_t missed; /* ever */
	int64_t reported;

	/* .NET 9 and 10 count a bare `throw;` but raise no event for it, even during a watch. */
	int64_t missed_before_watch;
	uint64_t probed_before_watch;
	double silent_share;
};

/* Switches that are shared with EventPipe's sessions are best left alone. */
static bool may_sample(const struct target *target)
{
	const struct capture_options *options = target->capture->options;

	return options->samples_throw_storms && !options->no_write && target->clr &&
	       !target->switches.event_pipe.provider;
}

/* Adds what was missed since the last reading. */
static bool take_reading(struct target *target, struct throw_storm *storm)
{
	struct peek peek = { target->clr->memory };
	uint32_t counted;
	uint64_t probed;

	if (!storm->read_at && !clr_runtime__open(target->clr, CLR_HEAP))
		storm->counts = event_counts__find(target->clr);
	counted = event_counts__exceptions(&storm->counts, &peek);
	probed = *(const volatile __u64 *)&target->wire->totals.throws;
	if (peek.failed)
		return false;
	if (storm->read_at)
		storm->missed += (int64_t)(uint32_t)(counted - storm->counted) -
				 (int64_t)(probed - storm->probed);
	storm->read_at = clock__monotonic();
	storm->counted = counted;
	storm->probed = probed;
	return true;
}

static bool is_resting(const struct target *target)
{
	return target->attached[STREAM_EXCEPTIONS].is_resting;
}

static void set_resting(struct target *target, bool rests)
{
	if (rests == is_resting(target))
		return;
	target->attached[STREAM_EXCEPTIONS].is_resting = rests;
	target__arm(target);
	target->storm->rested_until = rests ? INT64_MAX : clock__monotonic();
}

static void set_phase(struct target *target, enum storm_phase phase)
{
	target->capture->sampled_storms +=
		(phase == STORM_SAMPLED) - (target->storm->phase == STORM_SAMPLED);
	target->storm->phase = phase;
}

void throw_storms__turned(struct target *target, bool on)
{
	if (on && !target->storm && may_sample(target)) {
		target->storm = xcalloc(1, sizeof(*target->storm));
		take_reading(target, target->storm);
	} else if (!on && target->storm && target->storm->phase == STORM_SAMPLED) {
		set_phase(target, STORM_OVER);
	}
}

static void begin_watch(struct target *target, struct throw_storm *storm, int64_t now)
{
	storm->next_turn = now + SHORTEST_WATCH_NS;
	set_resting(target, false);
	take_reading(target, storm);
	storm->watched_from = now;
	storm->missed_before_watch = storm->missed;
	storm->probed_before_watch = storm->probed;
}

static void end_watch(struct target *target, struct throw_storm *storm, int64_t now)
{
	int64_t rest_ns =
		(now - storm->watched_from) * (LEAST_REST_FACTOR + random() % REST_FACTORS);
	double silent, all;

	take_reading(target, storm);
	silent = (double)(storm->missed - storm->missed_before_watch);
	all = silent + (double)(storm->probed - storm->probed_before_watch);
	if (all >= LEAST_WATCHED)
		storm->silent_share = silent < all * LEAST_SILENT_SHARE ? 0 : silent / all;
	storm->next_turn = now + MIN(rest_ns, LONGEST_REST_NS);
	set_resting(target, true);
}

void throw_storms__poll(struct capture *capture)
{
	int64_t now = clock__monotonic();

	for (struct target *target = capture->targets; target && capture->sampled_storms;
	     target = target->hh.next) {
		struct throw_storm *storm = target->storm;

		if (!storm || storm->phase != STORM_SAMPLED || now < storm->next_turn)
			continue;
		if (is_resting(target))
			begin_watch(target, storm, now);
		else
			end_watch(target, storm, now);
	}
}

int64_t throw_storms__next_turn(const struct capture *capture)
{
	int64_t first = 0;

	for (const struct target *target = capture->targets; target && capture->sampled_storms;
	     target = target->hh.next)
		if (target->storm && target->storm->phase == STORM_SAMPLED)
			first = MIN(first ?: INT64_MAX, target->storm->next_turn);
	return first;
}

/* As a share of what the process may pay, were the probe to see all of them. */
static double cost_of(const struct target *target, int64_t throws)
{
	int64_t interval_ns = MAX(clock__monotonic() - target->counted_at, NS_PER_SEC);

	return (double)throws * THROW_COST_NS / (double)interval_ns /
	       (target->capture->budget.share * BUDGET_PART);
}

/*
 * A reading is exact only if no throw is under way, so a storm is counted from the last quiet one,
 * unless silent throws have come between.
 */
static void watch_for_storm(struct target *target, struct throw_storm *storm, uint64_t probed)
{
	if (!probed && target->wire->totals.throws != storm->probed && take_reading(target, storm))
		storm->reported = storm->missed;
	if (cost_of(target, (int64_t)probed) < 1 ||
	    !target__has_stream(target, STREAM_EXCEPTIONS) || !take_reading(target, storm))
		return;
	if (storm->missed - storm->reported > THROWS_UNDER_WAY)
		storm->reported = storm->missed;
	set_phase(target, STORM_SAMPLED);
	begin_watch(target, storm, clock__monotonic());
}

static int64_t take_missed(struct throw_storm *storm, int64_t kept_back)
{
	int64_t missed = MAX(storm->missed - storm->reported - kept_back, 0);

	storm->reported += missed;
	return missed;
}

struct missed_throws throw_storms__count(struct target *target, uint64_t probed)
{
	struct throw_storm *storm = target->storm;
	bool has_read, is_over;
	int64_t missed;

	if (storm && storm->phase == STORM_NONE)
		watch_for_storm(target, storm, probed);
	if (!storm || storm->phase == STORM_NONE)
		return (struct missed_throws){ 0 };

	has_read = take_reading(target, storm);
	if (!has_read && throw_storms__rested_since(target, storm->read_at))
		target__lost(target, "exceptions", UNKNOWN, storm->read_at,
			     "it ended amid a storm of throws, so the last could not be counted");
	is_over = storm->phase == STORM_OVER;
	missed = take_missed(storm, is_over ? 0 : THROWS_UNDER_WAY);
	if (is_over) {
		set_phase(target, STORM_NONE);
	} else if (!has_read || cost_of(target, (int64_t)probed + missed) < 0.5) {
		set_phase(target, STORM_OVER);
		set_resting(target, false);
	}
	return (struct missed_throws){ missed, storm->silent_share };
}

bool throw_storms__rested_since(const struct target *target, int64_t time)
{
	return target->storm && target->storm->rested_until > time;
}

void throw_storms__forget(struct target *target)
{
	if (target->storm)
		set_phase(target, STORM_NONE);
	free(target->storm);
}
