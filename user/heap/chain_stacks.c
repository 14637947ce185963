#include "user/heap/chain_stacks.h"

#include "base/text.h"
#include "user/model/plumbing.h"

#define THREAD_FRAME_LIMIT (STACK_DEPTH_LIMIT - CALL_DEPTH_LIMIT - 2)
#define AWAITS_KEPT 64

struct frame_list {
	struct stack_builder kept; /* with references */
	const struct frame *own;
};

static const struct frame *frame_of(const struct chain_stacks *stacks,
				    const struct async_site *site)
{
	const struct frame *frame = NULL;
	char *name;

	if (site->name && site->module)
		return frame__intern(FRAME_MANAGED, site->name, site->module);
	if (site->name) {
		name = xasprintf("[%s]", site->name);
		frame = frame__intern(FRAME_STUB, name, "");
		free(name);
	} else {
		frame = stacks->helper->name_code(stacks->helper->context, site->code);
	}
	return frame ?: frame__intern(FRAME_UNKNOWN, "[unknown async method]", "");
}

void chain_stacks__add_site(struct chain_stacks *stacks, const struct async_site *site)
{
	const struct frame *frame = frame_of(stacks, site);

	vec__push(&stacks->sites,
		  (struct site_frames){ frame, frame__is_own(frame), site->code, site->machine });
}

static void release_await(const struct await_frame *await)
{
	frame__unref(await->frame);
	location__unref(await->location);
}

static struct await_frame describe_await(const struct look_helper *helper,
					 const struct site_frames *site, int32_t state)
{
	struct await_frame await = { state };

	if (state < 0) {
		await.frame = frame__ref(site->frame);
	} else {
		char *name = xasprintf("%s (await %u)", site->frame->name, (uint32_t)state + 1);

		await.frame = frame__intern(FRAME_MANAGED, name, site->frame->module);
		free(name);
	}
	if (helper->locate && (site->code || (site->machine && state >= 0)))
		await.location = helper->locate(helper->context, site->code, site->machine, state);
	return await;
}

/* Which await it is at matters only in the app's own methods. */
static struct await_frame await_at(const struct look_helper *helper, struct site_frames *site,
				   int32_t state)
{
	if (!site->is_own)
		return (struct await_frame){ state, site->frame };
	vec_for_each(await, &site->awaits)
		if (await->state == state)
			return *await;
	if (site->awaits.count == AWAITS_KEPT)
		release_await(&site->awaits.items[--site->awaits.count]);
	vec__push(&site->awaits, describe_await(helper, site, state));
	return site->awaits.items[site->awaits.count - 1];
}

static void keep(struct frame_list *list, const struct frame *frame,
		 const struct location *location)
{
	stack_builder__add(&list->kept, frame__ref(frame), location__ref(location));
}

static void add_step(struct chain_stacks *stacks, struct frame_list *list, struct async_step step)
{
	struct site_frames *site = &stacks->sites.items[step.site];
	struct await_frame await = await_at(stacks->helper, site, step.state);

	keep(list, await.frame, await.location);
	if (!list->own && site->is_own)
		list->own = site->frame;
}

/* A call that has never been suspended was not resumed, and has its callers on the thread. */
static bool is_outermost(const struct frame *frame)
{
	return strstr(frame->name, "HttpProtocol.ProcessRequests") ||
	       text__starts_with(frame->name, "System.Threading.ThreadPoolWorkQueue.Dispatch");
}

/* Returns whether its frames end with that of a call that was resumed, which the chain has too. */
static bool add_thread(struct frame_list *list, const struct stack *whole)
{
	const struct stack *thread = stack__as_written(whole);
	size_t at, end = list->kept.depth + THREAD_FRAME_LIMIT;
	bool was_resumed;

	for (at = 0;
	     at < thread->depth && list->kept.depth < end && !is_outermost(thread->frames[at]);
	     at++) {
		const struct frame *frame = thread->frames[at];

		if (frame->kind != FRAME_MANAGED || frame__is_generated(frame))
			continue;
		keep(list, frame, stack__location(thread, at));
		list->own = list->own ?: frame__is_own(frame) ? frame : NULL;
	}
	was_resumed = at == thread->depth && stack__own_depth(whole) < whole->depth;
	stack__unref(thread);
	return was_resumed;
}

struct chain_stack chain_stacks__read(struct chain_stacks *stacks, const struct async_chain *chain,
				      struct cursor *bytes)
{
	const struct look_helper *helper = stacks->helper;
	struct chain_stack result = { .tid = UNKNOWN };
	struct async_step steps[CALL_DEPTH_LIMIT];
	const struct stack *thread = NULL;
	size_t left = chain->depth;
	struct frame_list list;

	for (size_t i = 0; i < left && !bytes->failed; i++) {
		steps[i] = chain_wire__read_step(bytes);
		bytes->failed |= steps[i].site >= stacks->sites.count;
	}
	if (bytes->failed)
		return result;
	list.kept.depth = 0;
	list.own = NULL;
	if (chain->thread.own_tid) {
		while (left > chain->thread_depth)
			add_step(stacks, &list, steps[--left]);
		thread = helper->unwind(helper->context, &chain->thread, &result.tid);
		if (thread && add_thread(&list, thread) && left && steps[left - 1].state < 0)
			left--;
		else if (!thread && chain->wait.kind != WAITS_ON_THREAD)
			stack_builder__add(
				&list.kept,
				frame__intern(FRAME_UNKNOWN, "[unknown: a blocked thread]", ""),
				NULL);
	}
	while (left)
		add_step(stacks, &list, steps[--left]);
	result.stack = stack_builder__intern(&list.kept);
	result.own_method = list.own ? list.own->name : NULL;
	for (size_t i = 0; i < list.kept.depth; i++) {
		frame__unref(list.kept.frames[i]);
		location__unref(list.kept.locations[i]);
	}
	stack__unref(thread);
	return result;
}

void chain_stacks__free(struct chain_stacks *stacks)
{
	vec_for_each(site, &stacks->sites) {
		frame__unref(site->frame);
		vec_for_each(await, &site->awaits)
			release_await(await);
		vec__free(&site->awaits);
	}
	vec__free(&stacks->sites);
}
