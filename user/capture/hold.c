#include "user/capture/hold.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#define CLOSER_LIMIT 512
#define CLOSER_STACK_SIZE (128 << 10)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t closer_ended = PTHREAD_COND_INITIALIZER;
static size_t closers;

struct hold hold__empty(void)
{
	return (struct hold){ .switches = { .memory_fd = -1, .claims.fd = -1 },
			      .session = { -1, -1 } };
}

static void close_links(struct hold *hold)
{
	while (hold->link_count)
		close(hold->links[--hold->link_count]);
}

void hold__close(struct hold *hold)
{
	close_links(hold);
	switches__close(&hold->switches);
	ipc_session__close(&hold->session);
}

static void wait_for_at_most(size_t limit)
{
	pthread_mutex_lock(&lock);
	while (closers > limit)
		pthread_cond_wait(&closer_ended, &lock);
	pthread_mutex_unlock(&lock);
}

static void count_closer(int change)
{
	pthread_mutex_lock(&lock);
	closers += change;
	pthread_cond_broadcast(&closer_ended);
	pthread_mutex_unlock(&lock);
}

static void *detach(void *argument)
{
	struct hold *part = argument;
	int memory_fd = part->switches.memory_fd;

	for (size_t i = 0; i < part->semaphore_count; i++)
		semaphore__keep_raised(part->semaphores[i], memory_fd);
	close_links(part);
	for (size_t i = 0; i < part->semaphore_count; i++)
		semaphore__return_to_session(part->semaphores[i], memory_fd);
	hold__close(part);
	free(part);
	count_closer(-1);
	return NULL;
}

static void detach_in_background(const struct hold *part)
{
	struct hold *copy = xcalloc(1, sizeof(*copy));
	pthread_attr_t attributes;
	pthread_t thread;

	*copy = *part;
	wait_for_at_most(CLOSER_LIMIT - 1);
	count_closer(+1);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_SIZE);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, detach, copy))
		detach(copy);
	pthread_attr_destroy(&attributes);
}

void hold__undo(struct hold *hold)
{
	if (!hold->link_count) {
		if (hold->switches.claims.fd >= 0)
			switches__set(&hold->switches, (struct switch_needs){ 0 });
		if (hold->session.stream_fd >= 0)
			ipc_session__stop(&hold->session);
		hold__close(hold);
		return;
	}

	/* Links with semaphores come first, and stay together with the means to mend those. */
	while (hold->link_count > MAX(hold->semaphore_count, 1)) {
		struct hold part = hold__empty();

		part.links[part.link_count++] = hold->links[--hold->link_count];
		detach_in_background(&part);
	}
	detach_in_background(hold);
	*hold = hold__empty();
}

void holds__wait(void)
{
	wait_for_at_most(0);
}
