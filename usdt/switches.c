#include "usdt/switches.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

/* The runtime only asks whether EnableEventLog is 0. This value says that clrbpf set it. */
#define EVENT_LOG_MARK 0xc1
#define EVENT_LOG_SIZE 5

/* Claims: one for each keyword, then one for each level, EnableEventLog and the GC's masks. */
#define CLAIM_LEVEL(level) (1ULL << (KEYWORD_BITS + (level)))
#define CLAIM_EVENT_LOG CLAIM_LEVEL(LEVEL_VERBOSE + 1)
#define CLAIM_GC_MASK(mask) (CLAIM_EVENT_LOG << 1 << (mask))
#define CLAIM_KEYWORDS (CLAIM_LEVEL(0) - 1)

/* Each one takes a session that starts or stops at that very moment. */
#define CROSSED_WRITE_LIMIT 16

static int write_at(int memory_fd, uint64_t address, const void *value, size_t size)
{
	ssize_t count = pwrite(memory_fd, value, size, (off_t)address);

	if (count < 0)
		return -errno;
	return (size_t)count == size ? 0 : -ESRCH;
}

static uint64_t find_context(struct event_pipe *event_pipe, struct runtime_image *image,
			     const struct memory *memory, uint64_t bias)
{
	return image->sites.event_pipe.provider ? event_pipe__find(event_pipe, image, memory, bias)
						: runtime_image__find_context(image, memory, bias);
}

bool switches__exist(struct runtime_image *image, const struct memory *memory, uint64_t bias)
{
	return find_context(&(struct event_pipe){ 0 }, image, memory, bias);
}

int switches__open(struct switches *switches, int memory_fd, pid_t pid, pid_t ns_pid,
		   struct runtime_image *image, uint64_t bias)
{
	uint64_t event_log = image->sites.event_log;
	struct process_memory process =
		process_memory__from_fd(fcntl(memory_fd, F_DUPFD_CLOEXEC, 0));
	int err = process.fd < 0 ? -errno : 0;

	*switches = (struct switches){ .memory_fd = process.fd, .claims.fd = -1 };
	if (!err)
		err = claims__open(&switches->claims, pid, ns_pid, bias >> 12);
	if (!err) {
		/* Finding the context also proves that this descriptor leads to that runtime. */
		switches->context =
			find_context(&switches->event_pipe, image, &process.memory, bias);
		err = switches->context ? 0 : -ENOTSUP;
	}
	if (err) {
		switches__close(switches);
		return err;
	}
	if (event_log && runtime_image__is_writable(image, event_log, EVENT_LOG_SIZE))
		switches->event_log = bias + event_log;
	return 0;
}

void switches__close(struct switches *switches)
{
	close_fd(&switches->memory_fd);
	close_fd(&switches->claims.fd);
}

static int read_context(const struct switches *switches, struct provider_context *context)
{
	struct process_memory process = process_memory__from_fd(switches->memory_fd);

	return provider_context__read(context, &process.memory, switches->context) ? 0 : -ESRCH;
}

/*
 * The order matters twice over. A context that is enabled with level 0 raises everything, and the
 * note in the keywords must be there whenever anything else is not as it was.
 */
static int write_context(const struct switches *switches, struct provider_context context,
			 bool restoring)
{
	const struct {
		size_t offset, size;
		const void *value;
	} steps[] = {
		{ CONTEXT_KEYWORDS, sizeof(context.keywords), &context.keywords },
		{ CONTEXT_LEVEL, sizeof(context.level), &context.level },
		{ CONTEXT_ENABLED, sizeof(context.enabled), &context.enabled },
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !err; i++) {
		size_t step = restoring ? ARRAY_SIZE(steps) - 1 - i : i;

		err = write_at(switches->memory_fd, switches->context + steps[step].offset,
			       steps[step].value, steps[step].size);
	}
	return err;
}

static uint8_t highest_level(uint64_t claimed)
{
	uint8_t level = LEVEL_VERBOSE;

	while (level && !(claimed & CLAIM_LEVEL(level)))
		level--;
	return level;
}

static int set_context(const struct switches *switches, uint64_t claimed)
{
	struct provider_context found, original, wanted;
	int err = read_context(switches, &found);

	if (err)
		return err;
	original = provider_context__original(found);
	if (!provider_context__widen(original, claimed & CLAIM_KEYWORDS, highest_level(claimed),
				     &wanted))
		return -ENOTSUP;
	if (provider_context__equal(found, wanted))
		return 0;
	return write_context(switches, wanted, provider_context__equal(wanted, original)) ?: 1;
}

static int read_sessions(const struct switches *switches, struct event_pipe_sessions *sessions)
{
	struct process_memory process = process_memory__from_fd(switches->memory_fd);

	return event_pipe__read_sessions(&switches->event_pipe, &process.memory, sessions) ? 0
											   : -ESRCH;
}

/* 0 if there is no such event. */
static uint64_t read_gc_mask(const struct switches *switches, enum gc_mask which)
{
	uint64_t event = switches->event_pipe.gc_events[which], mask;

	return event && !file__read_at(switches->memory_fd, event + EVENT_MASK, &mask, sizeof(mask))
		       ? mask
		       : 0;
}

static int set_gc_masks(const struct switches *switches, uint64_t claimed, uint64_t sessions)
{
	int result = 0;

	for (enum gc_mask which = 0; which < GC_MASK_COUNT && result >= 0; which++) {
		uint64_t event = switches->event_pipe.gc_events[which];
		uint64_t mask = read_gc_mask(switches, which);
		uint8_t last_byte = (mask ^ BORROWED_SESSION) >> 56;
		bool is_wanted = claimed & CLAIM_GC_MASK(which);

		if (event && !(sessions & BORROWED_SESSION) &&
		    is_wanted != !!(mask & BORROWED_SESSION))
			result =
				write_at(switches->memory_fd, event + EVENT_MASK + 7, &last_byte, 1)
					?: 1;
	}
	return result;
}

/*
 * A write can cross the runtime's own for a session that starts or stops, and would silence it. The
 * runtime changes the provider first, so that shows afterwards, and the write is then made anew.
 */
static int set_event_pipe(const struct switches *switches, uint64_t claimed)
{
	struct event_pipe_sessions before, after;
	int wrote = 0, err = read_sessions(switches, &after);

	for (int crossed = 0; !err && crossed < CROSSED_WRITE_LIMIT; crossed++) {
		struct provider_context found, wanted;

		before = after;
		wanted = provider_context__borrow(before.context, claimed & CLAIM_KEYWORDS,
						  highest_level(claimed));
		err = read_context(switches, &found);
		if (!err && !provider_context__equal(found, wanted) &&
		    (wrote || provider_context__is_borrowed(found) ||
		     provider_context__is_borrowed(wanted))) {
			err = write_context(switches, wanted, !wanted.enabled);
			wrote = 1;
		}
		err = err ?: read_sessions(switches, &after);
		if (!err && after.bits == before.bits &&
		    provider_context__equal(after.context, before.context))
			return set_gc_masks(switches, claimed, after.bits) ?: wrote;
	}
	return err ?: -EAGAIN;
}

/* Its value, or -1 if the runtime has not cached it yet. */
static int64_t read_event_log(const struct switches *switches)
{
	uint8_t bytes[EVENT_LOG_SIZE];
	struct cursor cache = cursor__over(bytes, sizeof(bytes));
	uint32_t value;

	if (!switches->event_log ||
	    file__read_at(switches->memory_fd, switches->event_log, bytes, sizeof(bytes)))
		return -1;
	value = cursor__u32(&cache);
	return cursor__u8(&cache) == 1 ? (int64_t)value : -1;
}

static int set_event_log(const struct switches *switches, bool wanted)
{
	uint8_t value = wanted ? EVENT_LOG_MARK : 0;

	/* Any other value is the owner's, and stays. */
	if (read_event_log(switches) != (wanted ? 0 : EVENT_LOG_MARK))
		return 0;
	return write_at(switches->memory_fd, switches->event_log, &value, sizeof(value)) ?: 1;
}

static uint64_t claims_for(struct switch_needs needs)
{
	return (needs.level ? CLAIM_LEVEL(needs.level) | (needs.keywords & CLAIM_KEYWORDS) : 0) |
	       (needs.event_log ? CLAIM_EVENT_LOG : 0) | needs.gc_masks * CLAIM_GC_MASK(0);
}

/*
 * Anyone in the namespace can take a lock that looks like a claim. So the claims of others may
 * keep on what is on already, and can never turn anything on.
 */
static uint64_t claims_in_effect(const struct switches *switches)
{
	struct provider_context found = { 0 };
	uint64_t on = read_event_log(switches) > 0 ? CLAIM_EVENT_LOG : 0;

	for (enum gc_mask which = 0; which < GC_MASK_COUNT; which++)
		on |= read_gc_mask(switches, which) ? CLAIM_GC_MASK(which) : 0;
	if (read_context(switches, &found) || !found.enabled)
		return on;
	for (int level = 1; level <= LEVEL_VERBOSE; level++)
		if (!found.level || level <= found.level)
			on |= CLAIM_LEVEL(level);
	return on | (found.keywords & CLAIM_KEYWORDS);
}

int switches__set(const struct switches *switches, struct switch_needs needs)
{
	uint64_t claimed = claims_for(needs);
	int context, event_log, err;

	/* A run that is stuck inside must not keep another from restoring the switches. */
	if (!claims__enter(&switches->claims) && claimed)
		return -EBUSY;
	err = claims__set(&switches->claims, claimed);
	if (err && claimed) {
		claims__leave(&switches->claims);
		return err;
	}

	claimed |= claims__of_others(&switches->claims) & claims_in_effect(switches);
	context = switches->event_pipe.provider ? set_event_pipe(switches, claimed)
						: set_context(switches, claimed);
	event_log = set_event_log(switches, claimed & CLAIM_EVENT_LOG);
	claims__leave(&switches->claims);

	err = MIN(context, event_log);
	return err < 0 ? err : MAX(context, event_log);
}

bool switches__satisfy(const struct switches *switches, struct switch_needs needs)
{
	return !claims_for(needs) || !(claims_for(needs) & ~claims_in_effect(switches));
}

static bool borrows_gc_mask(const struct switches *switches)
{
	struct event_pipe_sessions sessions;
	uint64_t masks = 0;

	for (enum gc_mask which = 0; which < GC_MASK_COUNT; which++)
		masks |= read_gc_mask(switches, which);
	return (masks & BORROWED_SESSION) && !read_sessions(switches, &sessions) &&
	       !(sessions.bits & BORROWED_SESSION);
}

bool switches__are_abandoned(const struct switches *switches)
{
	struct provider_context found;
	bool marked = read_event_log(switches) == EVENT_LOG_MARK || borrows_gc_mask(switches) ||
		      (read_context(switches, &found) == 0 &&
		       !provider_context__equal(found, provider_context__original(found)));

	return marked && !claims__of_others(&switches->claims);
}

bool semaphore__is_down(struct semaphore semaphore, int memory_fd)
{
	uint32_t count;

	return file__read_at(memory_fd, semaphore.state, &count, sizeof(count)) == 0 && !count;
}

void semaphore__keep_raised(struct semaphore semaphore, int memory_fd)
{
	const uint8_t one = 1;

	if (semaphore__is_down(semaphore, memory_fd))
		write_at(memory_fd, semaphore.state, &one, sizeof(one));
}

void semaphore__return_to_session(struct semaphore semaphore, int memory_fd)
{
	uint64_t probes;

	if (file__read_at(memory_fd, semaphore.session_probes, &probes, sizeof(probes)) == 0 &&
	    probes)
		semaphore__keep_raised(semaphore, memory_fd);
}
