/* A rule looks at one process and, if its kind of trouble is there, fills in a finding. */
#pragma once

#include "user/analyze/observe/observation.h"
#include "user/analyze/triage.h"

struct rule {
	uint32_t needs; /* the subjects without which it cannot be checked */
	/* There is a finding once it has a summary. */
	void (*judge)(const struct observation *seen, const struct thresholds *limit,
		      struct finding *finding);
	uint32_t can_spare; /* of @needs, those without which it still finds the plain cases */
	/*
	 * The costly subjects that would show the cause, for as long as cheap signs call for them.
	 * May be NULL.
	 */
	struct interest (*wants)(const struct observation *seen, const struct thresholds *limit);
	/* It judges rates: it is shown one of the periods of periods.h, and never a start-up. */
	bool by_period;
};

#define FINDING(kind, name, ...) extern const struct rule name##_rule;
#include "user/analyze/findings.def"
#undef FINDING

#define KIND(name) (1u << FINDING_##name)
#define PERCENT(permille) measure__format(MEASURE_PERMILLE, permille).text

/* Critical from four times the threshold on. */
enum severity severity__of(int64_t amount, int64_t threshold);

/* The worst stretch for @flow. It gives the finding its time, and its length as evidence. */
struct stretch finding__worst(struct finding *finding, const struct observation *seen,
			      struct flow flow);
/* For a rule that is by_period: all of @seen. The period with the most of @flow is the worst. */
struct stretch finding__period(struct finding *finding, const struct observation *seen,
			       struct flow flow);
/* Blames @stack and, if it names a method, says "@lead METHOD". */
void finding__say_where(struct finding *finding, const char *lead, const struct stack *stack);
/* Lists the top of @tally as the suspects. */
void finding__rank(struct finding *finding, const char *title, enum measure measure,
		   const struct tally *tally, enum tally_grouping grouping);
/* What the pauses were made of, as evidence. */
void finding__pause_parts(struct finding *finding, const struct observation *seen);

/* True if @part_ns of the pauses is enough to blame them on it. */
bool pauses__owed_to(const struct observation *seen, int64_t part_ns);
/* The CPUs that it may use, in thousandths. */
int64_t observation__cores(const struct observation *seen);
