#include "clr/library/timers.h"

static int64_t count_queue(struct clr_query *query, struct clr_object queue)
{
	return clr_object__integer(query, queue, "<ActiveCount>k__BackingField");
}

int64_t timers__active(struct clr_query *query)
{
	struct clr_object queues = clr_query__core_type(query, "System.Threading.TimerQueue");

	if (!queues.type)
		return 0;
	return clr_array__sum(query,
			      clr_object__reference(query, queues, "<Instances>k__BackingField"),
			      count_queue);
}
