#include "user/cmd/blocked_text.h"

#include "base/text.h"
#include "base/units.h"

#define QUEUES_SHOWN 10

/* Frees @text. */
static void print_part(const char *lead, char *text, const char *end)
{
	fputs(lead, stdout);
	text__print(stdout, text);
	fputs(end, stdout);
	free(text);
}

static void print_deadlock(const struct deadlock *deadlock)
{
	printf("\n  Deadlock of %zu threads%s. Each waits for a lock that the next one holds:\n",
	       deadlock->links.count, deadlock->has_timeout ? ", until a timeout ends it" : "");
	vec_for_each(link, &deadlock->links) {
		const struct blocked_event *blocked = &(*link)->blocked;

		print_part("    ", blocked_event__waiter(*link), "\n");
		print_part("      waits for ", blocked_event__lock(blocked), "");
		if (blocked->timeout_ns != UNKNOWN)
			printf(", with a timeout of %s", units__duration(blocked->timeout_ns).text);
		putchar('\n');
	}
}

static void print_queue(const struct lock_queue *queue)
{
	const struct blocked_event *blocked = &queue->first->blocked;

	printf("\n  %zu %s for ", queue->waiters,
	       queue->waiters == 1 ? "thread waits" : "threads wait");
	print_part("", blocked_event__lock(blocked), ":\n");
	print_part("    held by ", blocked_event__owner(blocked), "\n");
	print_part("    wanted by ", blocked_event__waiter(queue->first), "");
	if (queue->waiters > 1)
		printf(" and %zu more", queue->waiters - 1);
	putchar('\n');
}

void blocked_threads__print(const struct blocked_threads *blocked)
{
	lock_queues queues = blocked_threads__queues(blocked);
	struct deadlock deadlock;
	size_t count = 0;

	vec_for_each(event, &blocked->all) {
		if (blocked_threads__deadlock(blocked, *event, &deadlock))
			print_deadlock(&deadlock);
		vec__free(&deadlock.links);
	}
	vec_for_each(queue, &queues)
		if (queue->waiters > queue->deadlocked && count++ < QUEUES_SHOWN)
			print_queue(queue);
	if (count > QUEUES_SHOWN)
		printf("\n  Threads wait for %zu more locks; --json has all.\n",
		       count - QUEUES_SHOWN);
	vec__free(&queues);
}
