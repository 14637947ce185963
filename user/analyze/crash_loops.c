#include "user/analyze/crash_loops.h"

#include <inttypes.h>

#include "base/text.h"

static const char *unhandled_exception(const struct finding *crash)
{
	vec_for_each(evidence, &crash->evidence)
		if (text__equal(evidence->name, "unhandled"))
			return evidence->text;
	return NULL;
}

/* Not if its process was gone before its code had been named. */
static bool has_place(const struct finding *crash)
{
	return stack__app_frame(crash->stack);
}

static bool is_same_crash(const struct finding *a, const struct finding *b)
{
	const char *exception = unhandled_exception(a);

	if (a->kind != FINDING_CRASH || b->kind != FINDING_CRASH ||
	    !text__equal(a->process->name, b->process->name))
		return false;
	return text__equal(a->summary, b->summary) ||
	       (exception && text__equal(exception, unhandled_exception(b)) &&
		!(has_place(a) && has_place(b)));
}

/* Keeps whichever says more, and else the earlier. */
static void absorb(struct finding *first, struct finding *later)
{
	if (has_place(first) || !has_place(later)) {
		finding__release(later);
		return;
	}
	finding__release(first);
	*first = *later;
}

void verdict__merge_crash_loops(struct verdict *verdict)
{
	struct finding *findings = verdict->findings.items;

	for (size_t i = 0; i < verdict->findings.count; i++) {
		size_t kept = i + 1;

		for (size_t later = kept; later < verdict->findings.count; later++) {
			if (is_same_crash(&findings[i], &findings[later]))
				absorb(&findings[i], &findings[later]);
			else
				findings[kept++] = findings[later];
		}
		if (kept < verdict->findings.count) {
			int64_t times = (int64_t)(verdict->findings.count - kept) + 1;

			finding__say(&findings[i], " (%" PRId64 " times)", times);
			finding__number(&findings[i], "crashes", MEASURE_COUNT, times);
		}
		verdict->findings.count = kept;
	}
}
