#include "usdt/event_pipe.h"

#include <uchar.h>

/* EventPipeProvider. */
#define PROVIDER_KEYWORDS 0
#define PROVIDER_SESSIONS 8
#define PROVIDER_LEVEL 64

/* An EventPipeEvent's pointer to its provider is one of these words. Its id and version follow. */
#define FIRST_PROVIDER_WORD 3
#define LAST_PROVIDER_WORD 4

static const char name[] = RUNTIME_PROVIDER;
static const char16_t wide_name[] = u"" RUNTIME_PROVIDER;

static uint64_t find_context(const struct runtime_image *image, const struct memory *memory,
			     uint64_t bias)
{
	uint64_t found = 0;

	vec_for_each(context, &image->sites.event_pipe.contexts) {
		if (!runtime_image__is_writable(image, *context, CONTEXT_SIZE) ||
		    !memory__points_to(memory, bias + *context, wide_name, sizeof(wide_name)))
			continue;
		if (found)
			return 0;
		found = bias + *context;
	}
	return found;
}

static bool is_event(struct peek *peek, uint64_t event, uint64_t provider, struct event_key key)
{
	for (uint64_t word = FIRST_PROVIDER_WORD; word <= LAST_PROVIDER_WORD; word++) {
		uint64_t at = event + word * sizeof(uint64_t);

		if (peek__u64(peek, at) == provider)
			return peek__u32(peek, at + 8) == key.id &&
			       peek__u32(peek, at + 12) == key.version;
	}
	return false;
}

bool event_pipe__read_sessions(const struct event_pipe *event_pipe, const struct memory *memory,
			       struct event_pipe_sessions *sessions)
{
	struct peek peek = { memory };

	*sessions = (struct event_pipe_sessions){
		peek__u64(&peek, event_pipe->provider + PROVIDER_SESSIONS),
	};
	/* The keywords outlive the last session. */
	if (sessions->bits)
		sessions->context = (struct provider_context){
			.level = (uint8_t)peek__u32(&peek, event_pipe->provider + PROVIDER_LEVEL),
			.enabled = 1,
			.keywords = peek__u64(&peek, event_pipe->provider + PROVIDER_KEYWORDS),
		};
	return !peek.failed;
}

/* Restoring goes by the provider, so a session's context has to be a copy of what that says. */
static bool agrees_with_sessions(const struct event_pipe *event_pipe, const struct memory *memory,
				 uint64_t address)
{
	struct event_pipe_sessions sessions;
	struct provider_context context;

	if (!event_pipe__read_sessions(event_pipe, memory, &sessions) ||
	    !provider_context__read(&context, memory, address))
		return false;
	return provider_context__is_borrowed(context) ||
	       (sessions.bits ? provider_context__equal(context, sessions.context)
			      : !context.enabled);
}

uint64_t event_pipe__find(struct event_pipe *found, const struct runtime_image *image,
			  const struct memory *memory, uint64_t bias)
{
	const struct event_pipe_globals *globals = &image->sites.event_pipe;
	uint64_t context = find_context(image, memory, bias);
	struct peek peek = { memory };

	*found = (struct event_pipe){ peek__u64(&peek, bias + globals->provider) };
	if (!memory__points_to(memory, found->provider + PROVIDER_NAME, name, sizeof(name)))
		return 0;
	for (size_t i = 0; i < GC_MASK_COUNT && globals->gc_masks[i]; i++) {
		found->gc_events[i] = peek__u64(&peek, bias + globals->gc_masks[i]);
		if (!is_event(&peek, found->gc_events[i], found->provider, gc_mask_events[i]))
			return 0;
	}
	return !peek.failed && context && agrees_with_sessions(found, memory, context) ? context
										       : 0;
}
