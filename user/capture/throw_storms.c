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
#define LEAST_REST_FACTOR 6
#define REST_FACTORS 7
/* The two totals differ by the throws under way, so these are reported only when the storm is over.
 */
#define THROWS_UNDER_WAY 256
/* They also drift apart: .NET 9 and 10 count a bare `throw;` and raise no event for it. */
#define BASELINE_LIFE_NS (10 * NS_PER_SEC)

enum storm_phase {
	STORM_NONE,
	STORM_SAMPLED,
	STORM_OVER, /* and the last that were missed are yet to be counted */
};

struct throw_storm {
	struct event_counts counts;
	enum storm_phase phase;
	int64_t turned_at, next_turn, rested_until;

	/* Both totals at the last reading. */
	int64_t read_at; /* 0 if there was none */
	uint32_t counted;
	uint64_t probed;
	int64_t missed; /* and not yet reported */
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
	if (storm->phase != STORM_NONE)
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

static void take_turn(struct target *target, int64_t now)
{
	struct throw_storm *storm = target->storm;
	int64_t rest_ns = (now - storm->turned_at) * (LEAST_REST_FACTOR + random() % REST_FACTORS);

	storm->next_turn =
		now + (is_resting(target) ? SHORTEST_WATCH_NS : MIN(rest_ns, LONGEST_REST_NS));
	storm->turned_at = now;
	set_resting(target, !is_resting(target));
}

void throw_storms__poll(struct capture *capture)
{
	int64_t now = clock__monotonic();

	for (struct target *target = capture->targets; target && capture->sampled_storms;
	     target = target->hh.next)
		if (target->storm && target->storm->phase == STORM_SAMPLED &&
		    now >= target->storm->next_turn)
			take_turn(target, now);
}

/* As a share of what the process may pay, were the probe to see all of them. */
static double cost_of(const struct target *target, int64_t throws)
{
	int64_t interval_ns = MAX(clock__monotonic() - target->counted_at, NS_PER_SEC);

	return (double)throws * THROW_COST_NS / (double)interval_ns /
	       (target->capture->budget.share * BUDGET_PART);
}

/* A baseline is exact only if no throw is under way, so it waits for a quiet second if it can. */
static void watch_for_storm(struct target *target, struct throw_storm *storm, uint64_t probed)
{
	int64_t now = clock__monotonic();
	bool has_thrown = target->wire->totals.throws != storm->probed;

	if (cost_of(target, (int64_t)probed) < 1) {
		if (has_thrown && (!probed || now - storm->read_at > BASELINE_LIFE_NS))
			take_reading(target, storm);
	} else if (target__has_stream(target, STREAM_EXCEPTIONS) &&
		   (storm->read_at || take_reading(target, storm))) {
		set_phase(target, STORM_SAMPLED);
		storm->missed = 0;
		storm->turned_at = now - SHORTEST_WATCH_NS;
		take_turn(target, now);
	}
}

int64_t throw_storms__count(struct target *target, uint64_t probed)
{
	struct throw_storm *storm = target->storm;
	int64_t missed;
	bool has_read;

	if (!storm)
		return 0;
	if (storm->phase == STORM_NONE) {
		watch_for_storm(target, storm, probed);
		return 0;
	}
	has_read = take_reading(target, storm);
	if (!has_read && throw_storms__rested_since(target, storm->read_at))
		target__lost(target, "exceptions", UNKNOWN, storm->read_at,
			     "it ended amid a storm of throws, so the last could not be counted");
	if (storm->phase == STORM_OVER) {
		set_phase(target, STORM_NONE);
	} else if (!has_read || cost_of(target, (int64_t)probed + storm->missed) < 0.5) {
		set_phase(target, STORM_OVER);
		set_resting(target, false);
	}
	missed = MAX(storm->missed - (storm->phase == STORM_NONE ? 0 : THROWS_UNDER_WAY), 0);
	storm->missed -= missed;
	return missed;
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
