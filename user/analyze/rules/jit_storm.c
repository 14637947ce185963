/* Methods are made and compiled at run time, second after second. */
#include "user/analyze/rules/load.h"

/* Making the IL, and compiling it. */
static const char *const compiling_work[] = {
	"System.Reflection.Emit.",  "[JIT]",
	"System.Linq.Expressions.", "Regex..ctor(",
	"RegexCompiler.",	    "AssemblyLoadContext.",
	"XmlSerializer..ctor(",	    "CompileMethod",
	"[runtime: compil",	    NULL,
};

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.dynamic_methods));
	int64_t rate = stretch__rate(&period, FLOW(events.dynamic_methods));

	/* A service compiles its routes and serializers in a burst when it starts. */
	if (!rate ||
	    !stretch__sustains(&period, FLOW(events.dynamic_methods), limit->dynamic_method_rate))
		return;
	finding__say(finding, "%s dynamic methods are compiled a second", units__count(rate).text);
	finding__say_where(finding, ", for", tally__top(&seen->dynamic_methods, BY_METHOD).stack);
	if (!finding->stack)
		finding__say(finding, "; for which code is not known: 'clrbpf jit' names them");
	finding->severity =
		severity__of(stretch__share(&period, FLOW(counters.jit_ns)), limit->pause_share);
	finding->advice =
		"Make the compiled Regex, expression, serializer or script once and keep it, for "
		"instance in a static field.";
	finding__number(finding, "per_second", MEASURE_COUNT, rate);
	finding__number(finding, "dynamic_methods", MEASURE_COUNT,
			period.sum.events.dynamic_methods);
	finding__number(finding, "compiling", MEASURE_NS, period.sum.counters.jit_ns);
	finding__explain_load(finding, seen, &period, compiling_work);
	finding__rank(finding, "compiled", MEASURE_COUNT, &seen->dynamic_methods, BY_METHOD);
}

const struct rule jit_storm_rule = { SUBJECT_JIT, judge, .by_period = true };
