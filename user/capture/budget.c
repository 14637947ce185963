#include "user/capture/budget.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "user/capture/programs.h"

#define FEWER_STACKS_PER_SECOND 20
/* One costly second is no storm: the first stacks of a process load its libraries' tables. */
#define SECONDS_OVER 2
#define FIRST_PATIENCE 10
#define PATIENCE_LIMIT 320

#define THINNED_SUBJECTS (SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_ALLOC)

bool budget__review(struct budget *budget, double used)
{
	budget->seconds_over = used > budget->share ? budget->seconds_over + 1 : 0;
	budget->seconds_under = used < budget->share / 2 ? budget->seconds_under + 1 : 0;

	if (budget->seconds_over >= SECONDS_OVER && budget->detail < DETAIL_COUNTS_ONLY) {
		budget->detail++;
		budget->patience = MAX(budget->patience, FIRST_PATIENCE);
	} else if (budget->seconds_under >= budget->patience && budget->detail > DETAIL_FULL) {
		/* The cost may be low only because detail was cut, so wait longer each time. */
		budget->detail--;
		budget->patience = MIN(budget->patience * 2, PATIENCE_LIMIT);
	} else {
		return false;
	}
	budget->seconds_over = budget->seconds_under = 0;
	return true;
}

static void report(struct capture *capture, enum detail before, double used)
{
	static const char *const now[] = {
		[DETAIL_FULL] = "full detail",
		[DETAIL_FEWER_STACKS] = "fewer stacks",
		[DETAIL_COUNTS_ONLY] = "counts only for exceptions and locks, and no stacks",
	};
	struct event event =
		event__make(EVENT_LOST, clock__monotonic() + capture->wall_offset, NULL);
	const struct budget *budget = &capture->budget;
	char reason[200];

	if (budget->detail < before) {
		log__info("within its budget again: going back to %s", now[budget->detail]);
		return;
	}
	snprintf(reason, sizeof(reason),
		 "clrbpf went over its --budget of %g%% of a core: %s from now on",
		 budget->share * 100, now[budget->detail]);
	log__debug("the last second took %.1f%% of a core", used * 100);
	event.lost = (struct lost_event){ "detail", UNKNOWN, UNKNOWN, reason };
	capture__send(capture, &event);
}

void budget__enforce(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	bool has_detail =
		options->interest.stacks ||
		((options->interest.subjects | options->later_subjects) & THINNED_SUBJECTS);
	int64_t cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID), now = clock__monotonic();
	double used =
		(double)(cpu_ns - capture->budget_cpu_ns) / (double)(now - capture->budget_at);
	uint32_t stacks = options->stacks_per_second ?: RECORDS_PER_SECOND;
	struct wire_control *control = programs__control(capture);
	struct budget *budget = &capture->budget;
	enum detail before = budget->detail;

	budget->share = (options->budget_percent ?: CAPTURE_BUDGET_PERCENT) / 100;
	if (capture->budget_at && has_detail && budget__review(budget, used))
		report(capture, before, used);
	capture->budget_cpu_ns = cpu_ns;
	capture->budget_at = now;

	if (budget->detail == DETAIL_FEWER_STACKS)
		stacks = MIN(stacks, FEWER_STACKS_PER_SECOND);
	control->stacks_per_second = budget->detail == DETAIL_COUNTS_ONLY ? 0 : stacks;
	control->records_per_second = budget->detail == DETAIL_COUNTS_ONLY ? 0 : RECORDS_PER_SECOND;
}
