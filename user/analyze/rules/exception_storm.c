/* Things fail by the hundred each second. An await that passes a failure on makes no new one. */
#include "user/analyze/rules/load.h"

/* Throwing, finding the handler, and describing what was thrown. */
static const char *const exception_work[] = {
	"xception", "System.Runtime.EH.", "_Unwind_", "IL_Throw", "System.Diagnostics.Stack", NULL,
};

static const char *advice_for(const char *type)
{
	static const char *const of_calls[] = { "Canceled", "Timeout", "Socket", "Http", "Rpc" };

	for (size_t i = 0; i < ARRAY_SIZE(of_calls); i++)
		if (strstr(type, of_calls[i]))
			return "These are calls that fail or are given up, and the exceptions do "
			       "not "
			       "say why. 'clrbpf peers' shows who is slow or refuses, and 'clrbpf "
			       "exceptions' the messages.";
	return "Fix what fails ('clrbpf exceptions' shows the messages). If failing is normal "
	       "there, test first or use a Try method; if it is a retry, back off.";
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.failures));
	struct tally_row type = tally__top(&seen->failures.by_type, BY_NAME), thrower = { 0 };
	int64_t rate = stretch__rate(&period, FLOW(events.failures));
	int64_t throw_rate = stretch__rate(&period, FLOW(counters.exception_count));
	const char *lead = type.weight > seen->failures.by_type.total / 2 ? "mostly" : "most often";

	if (rate <= 0 || rate < limit->exception_rate) {
		if (rate > 0 && throw_rate >= limit->exception_rate)
			finding->note = xasprintf(
				"fails %s times a second, %s %s, which rethrows make %s throws",
				units__count(rate).text, lead,
				tally__top(&seen->throw_sites, BY_NAME).name,
				units__count(throw_rate).text);
		return;
	}
	finding__say(finding, "%s exceptions a second", units__count(rate).text);
	if (tally__rank(&seen->throw_stacks, BY_METHOD, type.name, &thrower, 1) && thrower.stack) {
		finding__say(finding, ", %s %s", lead, type.name);
		finding__say_where(finding, " from", thrower.stack);
	} else if (*type.name) {
		finding__say(finding, ", %s %s", lead,
			     tally__top(&seen->throw_sites, BY_NAME).name);
	}
	finding->severity = severity__of(rate, limit->exception_rate);
	finding->advice = advice_for(type.name);
	finding__number(finding, "per_second", MEASURE_COUNT, rate);
	finding__number(finding, "failures", MEASURE_COUNT, period.sum.events.failures);
	finding__number(finding, "exceptions", MEASURE_COUNT, period.sum.counters.exception_count);
	finding__number(finding, "rethrown", MEASURE_PERMILLE,
			amount__share(seen->rethrows, seen->throws.total));
	finding__text(finding, "type", *type.name ? type.name : NULL);
	finding__explain_load(finding, seen, &period, exception_work);
	finding__rank(finding, "thrown", MEASURE_COUNT, &seen->throw_sites, BY_NAME);
}

const struct rule exception_storm_rule = { SUBJECT_EXCEPTIONS, judge, .by_period = true };
