/* An exception shows that something is broken and stays so, however seldom it is thrown. */
#include "base/text.h"
#include "user/analyze/rules/rule.h"

#define SHARING_ADVICE                                                                             \
	"Guard every use with one lock, or use a concurrent collection, or give each thread its "  \
	"own. Then restart it: a corrupted collection stays so."

static const struct {
	const char *meaning, *advice;
	enum severity severity;
	int64_t least; /* a program may try once what it can do without */
} gravities[GRAVITY_COUNT] = {
	[GRAVE_CONCURRENT_USE] = { "an object that is not thread-safe is corrupted by concurrent "
				   "use",
				   SHARING_ADVICE, SEVERITY_CRITICAL, 1 },
	[GRAVE_BROKEN_COLLECTION] = { "a collection fails within itself, as one that is corrupted "
				      "by concurrent use does",
				      SHARING_ADVICE, SEVERITY_WARNING, 1 },
	[GRAVE_TYPE_INITIALIZER] = { "a static constructor has failed, so its type cannot be used",
				     "'clrbpf exceptions' names the type. Fix what its constructor "
				     "needs, and restart: it is never run again.",
				     SEVERITY_WARNING, 3 },
	[GRAVE_INVALID_PROGRAM] = { "a method's IL is invalid, so it cannot be compiled",
				    "Suspect what rewrites or generates IL: a profiler, a weaver "
				    "or an obfuscator.",
				    SEVERITY_WARNING, 3 },
	[GRAVE_DISK_FULL] = { "a disk is full",
			      "'clrbpf exceptions' names the file. Free space, or inodes, there.",
			      SEVERITY_CRITICAL, 1 },
};

static void judge(const struct observation *seen, const struct thresholds *limit UNUSED,
		  struct finding *finding)
{
	const struct failures *failures = &seen->failures;
	const struct tally *thrown;
	struct tally_row type, thrower = { 0 };
	enum gravity gravity = 0;

	while (gravity < GRAVITY_COUNT && failures->grave[gravity].total < gravities[gravity].least)
		gravity++;
	if (gravity == GRAVITY_COUNT)
		return;
	thrown = &failures->grave[gravity];
	type = tally__top(thrown, BY_NAME);
	/* The crash says it all. */
	if (seen->exit && seen->exit->exit.unhandled &&
	    text__starts_with(seen->exit->exit.unhandled, type.name))
		return;
	tally__rank(thrown, BY_METHOD, type.name, &thrower, 1);
	finding->time = failures->first_grave[gravity];
	finding__say(finding, "%s: %s", gravities[gravity].meaning, type.name);
	finding__say_where(finding, " in", thrower.stack);
	finding->severity = gravities[gravity].severity;
	finding->advice = gravities[gravity].advice;
	if (thrown->total > seen->throw_stacks.total / 2)
		finding->explains = KIND(EXCEPTION_STORM);
	finding__text(finding, "type", type.name);
	finding__number(finding, "seen", MEASURE_COUNT, thrown->total);
	finding__rank(finding, "seen thrown", MEASURE_COUNT, thrown, BY_NAME_AND_METHOD);
}

const struct rule grave_exception_rule = { SUBJECT_EXCEPTIONS, judge };
