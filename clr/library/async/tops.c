#include "clr/library/async/tops.h"

#define DEPTH_LIMIT 16
#define STEP_LIMIT 4096

struct climb {
	struct async_reader *reader;
	uint64_t task;
	uint64_t parent, blocker; /* the first of each that was found */
	size_t steps;
};

static void add_link(struct async_reader *reader, uint64_t above, uint64_t below)
{
	bool is_old = async_reader__is_old(reader, above) && async_reader__is_old(reader, below);

	if (above && below)
		vec__push(&reader->links,
			  (struct async_link){ above, below, is_old ? 0 : reader->window });
}

/* @continuation is, or is part of, what the task at @below will run. */
static void follow(struct climb *climb, uint64_t below, struct clr_object continuation, int depth)
{
	/* From a delegate, or one of the library's wrappers, to whatever it resumes. */
	static const char *const ways[] = {
		"RuntimeAsyncTask|_target|m_action|m_task|_continuation",
		"_completionAction|_continuationState"
	};
	struct async_reader *reader = climb->reader;
	struct object_reader *objects = &reader->objects;
	enum async_role role = async_reader__role(reader, continuation);
	uint64_t address = clr_object__address(continuation);
	struct clr_object list;

	if (!address || depth == DEPTH_LIMIT || ++climb->steps > STEP_LIMIT)
		return;
	if (role == ASYNC_BLOCKER) {
		climb->blocker = climb->blocker ?: address;
	} else if (async_role__is_task(role)) {
		if (!task__is_pending(reader, continuation))
			return;
		if (depth || !async_role__has_calls(role))
			add_link(reader, address, below);
		if (async_role__has_calls(role))
			climb->parent = climb->parent ?: address;
		else
			follow(climb, address, task__continuation(reader, continuation), depth + 1);
	} else if (role == ASYNC_OTHER) {
		list = object_reader__array(objects, continuation);
		if (list.type && list.type->flags & TYPE_HAS_REFERENCES)
			array_for_each_address(item, objects, list)
				follow(climb, below, object_reader__at(objects, item), depth + 1);
		for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
			follow(climb, below, object_reader__follow(objects, continuation, ways[i]),
			       depth + 1);
	}
}

/* Its replies are read by a loop of its own, which completes the tasks of the messages in turn. */
static void link_redis_calls(struct async_reader *reader, struct clr_object connection)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object messages =
		object_reader__follow(objects, connection, "_writtenAwaitingResponse._array");

	array_for_each_address(message, objects, messages)
	{
		struct clr_object task = object_reader__follow(
			objects, object_reader__at(objects, message), "resultBox._task");

		add_link(reader, clr_object__address(task), clr_object__address(connection));
		object_reader__next(objects);
	}
}

/* These clients do their work in calls that nothing awaits, and complete other tasks from there. */
static void follow_promises(struct climb *climb, struct clr_object task)
{
	struct async_reader *reader = climb->reader;
	struct awaiting awaiting;
	struct async_calls calls;
	struct clr_object call;

	calls.count = 0;
	task__read_calls(reader, task, &calls, &awaiting);
	if (!calls.count)
		return;
	link_redis_calls(reader, async_call__owner(reader, calls.all, ASYNC_REDIS_CONNECTION));
	call = async_call__owner(reader, calls.all, ASYNC_GRPC_CALL);
	follow(climb, climb->task,
	       object_reader__follow(&reader->objects, call, "_responseTcs._task"), 0);
}

void async_tops__climb(struct async_tops *tops, struct async_reader *reader, uint64_t address)
{
	struct clr_object task = async_reader__try(reader, address);
	struct climb climb = { reader, address };

	object_reader__next(&reader->objects);
	if (!async_role__has_calls(async_reader__role(reader, task)) ||
	    !task__is_pending(reader, task))
		return;
	follow(&climb, address, task__continuation(reader, task), 0);
	if (!climb.parent)
		follow_promises(&climb, task);
	if (climb.parent)
		vec__push(&tops->parents, (struct async_parent){ address, climb.parent });
	else
		vec__push(&tops->all, (struct async_top){ address, climb.blocker });
}

void async_tops__break_cycles(struct async_tops *tops)
{
	const struct async_parent *all = tops->parents.items;
	size_t count = tops->parents.count;
	size_t *reached_from = xcalloc(count + 1, sizeof(*reached_from));

	vec__sort(&tops->parents, compare_u64);
	for (size_t start = 1; start <= count; start++) {
		const struct async_parent *at = &all[start - 1];

		while (at && !reached_from[at - all]) {
			reached_from[at - all] = start;
			at = bsearch(&at->parent, all, count, sizeof(*all), compare_u64);
		}
		if (at && reached_from[at - all] == start)
			vec__push(&tops->all, (struct async_top){ at->task });
	}
	free(reached_from);
}

void async_tops__sort(struct async_tops *tops, struct async_reader *reader)
{
	size_t kept = 0;

	vec__sort(&reader->links, compare_u64);
	vec__sort(&tops->all, compare_u64);
	vec_for_each(top, &tops->all)
		if (!kept || top->task != tops->all.items[kept - 1].task)
			tops->all.items[kept++] = *top;
	tops->all.count = kept;
}

void async_tops__free(struct async_tops *tops)
{
	vec__free(&tops->all);
	vec__free(&tops->parents);
}
