/* Exceptions are thrown by the hundred each second. */
#include "user/analyze/rules/rule.h"

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(counters.exception_count));
	struct tally_row type = tally__top(&seen->throws, BY_NAME), thrower = { 0 };
	int64_t rate = stretch__rate(&period, FLOW(counters.exception_count));

	if (rate <= 0 || rate < limit->exception_rate)
		return;
	finding__say(finding, "%s exceptions a second", units__count(rate).text);
	if (tally__rank(&seen->throw_stacks, BY_METHOD, type.name, &thrower, 1) && thrower.stack) {
		finding__say(finding, ", mostly %s", type.name);
		finding__say_where(finding, " from", thrower.stack);
	} else if (*type.name) {
		finding__say(finding, ", mostly %s", tally__top(&seen->throw_sites, BY_NAME).name);
	}
	finding->severity = severity__of(rate, limit->exception_rate);
	finding->advice =
		"Fix what fails ('clrbpf exceptions' shows the messages). If failing is "
		"normal there, test first or use a Try method; if it is a retry, back off.";
	finding__number(finding, "per_second", MEASURE_COUNT, rate);
	finding__number(finding, "exceptions", MEASURE_COUNT, period.sum.counters.exception_count);
	finding__number(finding, "rethrown", MEASURE_PERMILLE,
			amount__share(seen->rethrows, seen->throws.total));
	finding__text(finding, "type", *type.name ? type.name : NULL);
	finding__explain_load(finding, seen);
	finding__rank(finding, "thrown", MEASURE_COUNT, &seen->throw_sites, BY_NAME);
}

const struct rule exception_storm_rule = { SUBJECT_EXCEPTIONS, judge, .by_period = true };
