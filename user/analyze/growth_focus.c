#include "user/analyze/growth_focus.h"

#include "base/clock.h"
#include "user/model/counters.h"
#include "user/model/tally.h"

/* Every process grows as it starts, and a wait for a trigger can last for days. */
#define CALM_NS (30 * NS_PER_SEC)

struct trend {
	struct tally_entry entry;
	int64_t native_bytes;
	int64_t rose_at; /* 0 for not lately */
	bool is_traced;
};

struct growth_focus {
	int64_t bytes_per_second;
	struct tally trends; /* of the processes that run */
};

struct growth_focus *growth_focus__new(int64_t bytes_per_second)
{
	static const struct trend blank = { .native_bytes = UNKNOWN };
	struct growth_focus *focus = xcalloc(1, sizeof(*focus));

	focus->bytes_per_second = bytes_per_second;
	focus->trends.layout =
		(struct tally_layout){ SIZE_MAX, .entry_size = sizeof(blank), .blank = &blank };
	return focus;
}

void growth_focus__free(struct growth_focus *focus)
{
	tally__free(&focus->trends);
	free(focus);
}

void growth_focus__add(struct growth_focus *focus, const struct event *event)
{
	struct trend *trend;
	int64_t bytes;

	if (event->kind != EVENT_COUNTERS && event->kind != EVENT_EXIT)
		return;
	trend = tally__add(&focus->trends, (struct tally_key){ event->process }, 0);
	if (event->kind == EVENT_EXIT) {
		tally__remove(&focus->trends, &trend->entry);
		return;
	}
	bytes = counters__native_bytes(&event->counters);
	if (bytes < 0)
		return;
	/* Half the rate, because a finding goes by the average of seconds that vary. */
	if (trend->native_bytes >= 0 && bytes - trend->native_bytes > focus->bytes_per_second / 2)
		trend->rose_at = event->time;
	else if (event->time - CALM_NS > trend->rose_at)
		trend->rose_at = 0;
	trend->native_bytes = bytes;
}

void growth_focus__apply(struct growth_focus *focus, struct source *source)
{
	tally_for_each(struct trend, trend, &focus->trends) {
		uint32_t subjects = trend->rose_at ? SUBJECT_UNMANAGED : 0;

		if (!source->ops->focus || trend->is_traced == !!subjects)
			continue;
		trend->is_traced = subjects;
		source->ops->focus(source, trend->entry.key.process,
				   (struct interest){ subjects, subjects });
	}
}
