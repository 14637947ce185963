#include "tests/unit/expect.h"

#include "tests/unit/unit.h"

const struct finding *expect__only_finding(const struct verdict *verdict, enum finding_kind kind,
					   const char *words)
{
	const struct finding *only = verdict->findings.items;

	assert_int_equal(verdict->findings.count, 1);
	assert_string_equal(finding_kind_names[only->kind], finding_kind_names[kind]);
	if (!strstr(only->summary, words))
		fail_msg("no '%s' in '%s'", words, only->summary);
	return only;
}

void expect__no_finding(const struct verdict *verdict)
{
	if (verdict->findings.count)
		fail_msg("found: %s", verdict->findings.items->summary);
}
