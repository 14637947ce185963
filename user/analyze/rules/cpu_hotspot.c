/* One method keeps a core busy. */
#include "user/analyze/rules/rule.h"

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.sampled_ns));
	struct tally_row top = tally__top(&seen->cpu, BY_METHOD);
	int64_t all_ns = seen->cpu.total + seen->gc_cpu_ns;
	int64_t load = stretch__share(&period, FLOW(events.sampled_ns));
	int64_t own_load = amount__scale(top.weight, all_ns, load);

	/* On a large host, a method with a small part of a busy service has a core too. */
	if (!stack__app_frame(top.stack) || own_load < limit->hotspot_share ||
	    top.weight < all_ns / 5)
		return;
	finding__say(finding, "%s of a core", PERCENT(own_load));
	finding__say_where(finding, " goes to", top.stack);
	finding->advice = "Unless it is meant to compute, look there for a loop that spins or an "
			  "input that has grown. 'clrbpf profile' shows all that it calls.";
	finding__number(finding, "method_cpu", MEASURE_PERMILLE, own_load);
	finding__number(finding, "cpu", MEASURE_PERMILLE, load);
	finding__rank(finding, "on a CPU", MEASURE_NS, &seen->cpu, BY_METHOD);
}

const struct rule cpu_hotspot_rule = { SUBJECT_CPU, judge, .by_period = true };
