#include "tests/unit/story.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void start_second(struct story *story)
{
	struct counters_event *counters = &story->second.counters;

	story->second = story__event(story, EVENT_COUNTERS);
	counters->interval_ns = NS_PER_SEC;
	counters->gc_pause_ns = counters->exception_count = counters->lock_wait_ns = 0;
	counters->jit_count = 0;
	counters->cpu_ns = counters->run_queue_ns = counters->host_busy_ns = 0;
	counters->rss_bytes = 100 << 20;
	counters->anon_bytes = 60 << 20;
	counters->file_bytes = 40 << 20;
}

void story__begin(struct story *story, struct event_sink sink, uint32_t subjects)
{
	struct event host = event__make(EVENT_HOST, STORY_START, NULL);

	*story = (struct story){ sink, process__new(1, 4242, "shop"), STORY_START };
	story->process->traceable = true;
	host.host.cpus = STORY_CPUS;
	host.host.memory_bytes = 16LL << 30;
	host.host.subjects = host.host.stacks = subjects;
	story__send(story, host, NULL);
	story__send(story, story__event(story, EVENT_PROCESS), NULL);
	start_second(story);
}

void story__end(struct story *story)
{
	process__unref(story->process);
}

struct event story__event(const struct story *story, enum event_kind kind)
{
	return event__make(kind, story->now, story->process);
}

static const struct frame *make_frame(const char *name)
{
	if (text__starts_with(name, "libcoreclr"))
		return frame__intern(FRAME_NATIVE, name, "libcoreclr.so");
	if (text__equal(name, "[truncated]"))
		return frame__intern(FRAME_CUT, name, "");
	return frame__intern(strchr(name, '.') ? FRAME_MANAGED : FRAME_NATIVE, name, "");
}

void story__send(const struct story *story, struct event event, const char *stack)
{
	const struct frame *frames[32] = { 0 };
	size_t depth = 0;

	while (stack && depth < ARRAY_SIZE(frames)) {
		const char *end = strstr(stack, " < ");
		char *name = xstrndup(stack, end ? (size_t)(end - stack) : strlen(stack));

		frames[depth++] = make_frame(name);
		free(name);
		stack = end ? end + strlen(" < ") : NULL;
	}
	event.stack = stack__intern(frames, depth);
	event_sink__send(&story->sink, &event);
	stack__unref(event.stack);
	while (depth)
		frame__unref(frames[--depth]);
}

void story__tick(struct story *story)
{
	story__send(story, story->second, NULL);
	story->now += NS_PER_SEC;
	start_second(story);
}
