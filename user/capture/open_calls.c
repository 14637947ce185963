#include "user/capture/open_calls.h"

#include <uthash.h>

#include "base/vec.h"

/* Past this, calls are counted but not timed. */
#define OPEN_LIMIT 262144

struct calling_thread {
	pid_t tid;
	VEC(struct open_call) calls; /* outermost first */
	UT_hash_handle hh;
};

static struct calling_thread *find_thread(const struct open_calls *calls, pid_t tid)
{
	struct calling_thread *thread;

	HASH_FIND_INT(calls->threads, &tid, thread);
	return thread;
}

static struct open_call *innermost(const struct calling_thread *thread)
{
	return thread && thread->calls.count ? &thread->calls.items[thread->calls.count - 1] : NULL;
}

static void pop(struct open_calls *calls, struct calling_thread *thread)
{
	thread->calls.count--;
	calls->count--;
}

/* Ends the calls that lie below @slot. They were not seen to return. */
static void unwind(struct open_calls *calls, struct calling_thread *thread, uint64_t slot)
{
	for (const struct open_call *call; (call = innermost(thread)) && call->slot < slot;) {
		if (call->is_timed && call->threw_ns)
			calls->ended(calls->context, thread->tid, call, call->threw_ns, true);
		pop(calls, thread);
	}
}

static void free_thread(struct calling_thread *thread)
{
	vec__free(&thread->calls);
	free(thread);
}

void open_calls__begin(struct open_calls *calls, pid_t tid, struct open_call call)
{
	struct calling_thread *thread = find_thread(calls, tid);

	unwind(calls, thread, call.slot + 1);
	/* Threads that ended in mid-call have piled up. */
	if (calls->count == OPEN_LIMIT) {
		open_calls__finish(calls);
		thread = NULL;
	}
	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		HASH_ADD_INT(calls->threads, tid, thread);
	}
	vec__push(&thread->calls, call);
	calls->count++;
}

bool open_calls__is_inside(struct open_calls *calls, pid_t tid, uint64_t slot)
{
	const struct open_call *call = innermost(find_thread(calls, tid));

	return call && call->slot == slot && call->is_timed && !call->threw_ns;
}

void open_calls__return(struct open_calls *calls, pid_t tid, uint64_t slot, int64_t ns)
{
	struct calling_thread *thread = find_thread(calls, tid);
	const struct open_call *call;

	unwind(calls, thread, slot);
	call = innermost(thread);
	if (call && call->slot == slot) {
		calls->ended(calls->context, tid, call, ns, false);
		pop(calls, thread);
	}
	if (thread && !thread->calls.count) {
		HASH_DEL(calls->threads, thread);
		free_thread(thread);
	}
}

void open_calls__throw(struct open_calls *calls, pid_t tid, int64_t ns)
{
	const struct calling_thread *thread = find_thread(calls, tid);

	for (size_t i = thread ? thread->calls.count : 0; i && !thread->calls.items[i - 1].threw_ns;
	     i--)
		thread->calls.items[i - 1].threw_ns = ns;
}

void open_calls__returns_missed(struct open_calls *calls)
{
	for (struct calling_thread *thread = calls->threads; thread; thread = thread->hh.next) {
		vec_for_each(call, &thread->calls)
			call->is_timed &= call->threw_ns != 0;
	}
}

void open_calls__finish(struct open_calls *calls)
{
	struct calling_thread *thread = calls->threads, *next;

	HASH_CLEAR(hh, calls->threads);
	for (; thread; thread = next) {
		next = thread->hh.next;
		unwind(calls, thread, UINT64_MAX);
		free_thread(thread);
	}
}
