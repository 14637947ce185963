#include "clr/library/thread_pool.h"

#define THREAD_POOL "System.Threading.ThreadPool"

/* The runtime adds to a segment's tail twice its capacity, to close it to further items. */
static int64_t count_segment(struct clr_query *query, struct clr_object segment)
{
	struct clr_object ends = clr_object__struct(
		query, segment, "_headAndTail", "System.Collections.Concurrent.PaddedHeadAndTail");
	int64_t capacity = clr_object__integer(query, segment, "_slotsMask") + 1;
	/* The tail first: the head can only catch up meanwhile. Both wrap around. */
	uint32_t tail = clr_object__integer(query, ends, "Tail");
	int64_t count = (int32_t)(tail - (uint32_t)clr_object__integer(query, ends, "Head"));

	return MAX(count > capacity ? count - 2 * capacity : count, 0);
}

static int64_t count_concurrent_queue(struct clr_query *query, struct clr_object queue)
{
	struct clr_object segment =
		queue.type ? clr_object__reference(query, queue, "_head") : queue;
	int64_t count = 0;

	for (; segment.type; segment = clr_object__reference(query, segment, "_nextSegment"))
		count += count_segment(query, segment);
	return count;
}

static int64_t count_local_queue(struct clr_query *query, struct clr_object queue)
{
	int64_t tail = clr_object__integer(query, queue, "m_tailIndex");

	tail -= clr_object__integer(query, queue, "m_headIndex");
	return MAX(tail, 0);
}

static int64_t count_shared_queues(struct clr_query *query, struct clr_object queues)
{
	/* Each version has some of these. */
	static const char *const optional[] = { "timeSensitiveWorkQueue", "highPriorityWorkItems",
						"lowPriorityWorkItems" };
	const char *assignable = "_assignableWorkItemQueues";
	int64_t count =
		count_concurrent_queue(query, clr_object__reference(query, queues, "workItems"));

	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (clr_object__has(query, queues, optional[i]))
			count += count_concurrent_queue(
				query, clr_object__reference(query, queues, optional[i]));
	if (clr_object__has(query, queues, assignable))
		count += clr_array__sum(query, clr_object__reference(query, queues, assignable),
					count_concurrent_queue);
	return count;
}

static int64_t count_local_queues(struct clr_query *query)
{
	struct clr_object list = clr_query__core_type(
		query, "System.Threading.ThreadPoolWorkQueue+WorkStealingQueueList");
	const char *field = clr_object__has(query, list, "s_queues") ? "s_queues" : "_queues";

	if (!list.type)
		return 0;
	return clr_array__sum(query, clr_object__reference(query, list, field), count_local_queue);
}

/* Null until the pool is first used. */
static struct clr_object work_queue(struct clr_query *query)
{
	struct clr_object pool = clr_query__core_type(query, THREAD_POOL);

	return pool.type ? clr_object__reference(query, pool, "s_workQueue") : pool;
}

int64_t thread_pool__pending(struct clr_query *query)
{
	struct clr_object queues = work_queue(query);

	return queues.type ? count_shared_queues(query, queues) + count_local_queues(query) : 0;
}

/* .NET 6 keeps the threads' nodes in a HashSet, whose entries start with their only reference. */
static int64_t sum_node_set(struct clr_query *query, struct clr_object set)
{
	struct clr_object entries = clr_object__reference(query, set, "_entries");
	int64_t used = clr_object__integer(query, set, "_count"), sum = 0;

	for (uint32_t i = 0; i < used && !query->peek.failed; i++) {
		struct clr_object node = clr_array__reference(query, entries, i);

		if (node.type)
			sum += (uint32_t)clr_object__integer(query, node, "_count");
	}
	return sum;
}

static int64_t sum_node_ring(struct clr_query *query, struct clr_object first)
{
	struct clr_object node = clr_object__reference(query, first, "_next");
	int64_t sum = 0;

	while (!query->peek.failed && node.fields != first.fields) {
		sum += (uint32_t)clr_object__integer(query, node, "_count");
		node = clr_object__reference(query, node, "_next");
	}
	return sum;
}

/* .NET 6 and 7 can be told to use the old pool, which is native code and counts elsewhere. */
static bool is_native(struct clr_query *query)
{
	struct clr_object pool = clr_query__core_type(query, THREAD_POOL);

	return clr_object__has(query, pool, "UsePortableThreadPool") && work_queue(query).type &&
	       !clr_object__integer(query, pool, "UsePortableThreadPool");
}

int64_t thread_pool__completed(struct clr_query *query)
{
	struct clr_object pool = clr_query__core_type(query, "System.Threading.PortableThreadPool");
	struct clr_object counter, nodes;
	int64_t count;

	if (is_native(query)) {
		query->missing = "ThreadPoolInstance";
		query->peek.failed = true;
	}
	if (pool.type)
		pool = clr_object__reference(query, pool, "ThreadPoolInstance");
	if (!pool.type)
		return 0;
	counter = clr_object__reference(query, pool, "_completionCounter");
	nodes = clr_object__reference(query, counter, "_nodes");
	/* A thread that ends moves its count here. Reading this first cannot count it twice. */
	count = clr_object__integer(query, counter, "_overflowCount");
	total__add(&count, clr_object__has(query, nodes, "_next") ? sum_node_ring(query, nodes)
								  : sum_node_set(query, nodes));
	return count;
}
