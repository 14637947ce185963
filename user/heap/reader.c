#include "user/heap/reader.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "user/heap/walk_events.h"
#include "user/model/event_wire.h"
#include "user/proc/pagemap.h"

#define REQUEST_SIZE_LIMIT (16u << 20)
/* For metadata, types and the tree of holders, which the walk does not count. */
#define FIXED_BYTES (32ULL << 20)
/* The kernel limits addresses, and arrays reserve up to twice what they use. */
#define ADDRESS_LIMIT(memory) (2 * (memory) + 4 * FIXED_BYTES)

/* The target's memory, less the pages that reading would bring back from swap. */
struct resident_memory {
	struct memory memory;
	const struct memory *all;
	int pagemap_fd;
};

static size_t read_resident(const struct memory *memory, uint64_t address, void *buffer,
			    size_t size)
{
	const struct resident_memory *resident =
		container_of(memory, struct resident_memory, memory);

	size = pagemap__before_swap(resident->pagemap_fd, address, size);
	return size ? resident->all->read(resident->all, address, buffer, size) : 0;
}

static void publish(const void *bytes, size_t size, off_t at)
{
	if (pwrite(STDOUT_FILENO, bytes, size, at) != (ssize_t)size)
		_exit(EXIT_FAILURE);
}

static void show_progress(uint64_t done_bytes, uint64_t total_bytes)
{
	publish(&(struct heap_progress){ done_bytes, total_bytes }, sizeof(struct heap_progress),
		0);
}

static void write_event(void *out, const struct event *event)
{
	struct event copy = *event;
	struct rusage usage;

	if (event->kind == EVENT_HEAP && !getrusage(RUSAGE_SELF, &usage))
		copy.heap.reader_bytes = usage.ru_maxrss * 1024;
	event_wire__write(out, &copy);
}

struct answer {
	char *bytes;
	size_t size;
	uint64_t reachable_count;
};

static struct answer describe(struct heap_walk *walk, const struct heap_request *request)
{
	struct answer answer = { .reachable_count = walk->dominators ? walk->reachable_count : 0 };
	FILE *out = open_memstream(&answer.bytes, &answer.size);

	walk_events__send(walk, *request->only_type ? request->only_type : NULL, request->row_limit,
			  &(struct event_sink){ write_event, out });
	fclose(out);
	return answer;
}

static struct answer refuse(const char *reason)
{
	struct event event = event__make(EVENT_LOST, 0, NULL);
	struct answer answer = { 0 };
	FILE *out = open_memstream(&answer.bytes, &answer.size);

	event.lost.reason = reason;
	event_wire__write(out, &event);
	fclose(out);
	return answer;
}

static struct answer look(struct clr_runtime *runtime, const struct heap_request *request,
			  const struct memory *objects)
{
	int64_t began = clock__monotonic();
	struct answer first, second;
	struct heap_walk walk;

	heap_walk__init(&walk, runtime,
			(struct walk_options){ objects, request->hints, request->hint_count,
					       request->memory_limit -
						       MIN(FIXED_BYTES, request->memory_limit / 2),
					       began + request->timeout_ns, show_progress });
	if (!heap_walk__run(&walk))
		return refuse(walk.problem.text);
	first = describe(&walk, request);
	if (!heap_walk__is_doubtful(&walk) ||
	    clock__monotonic() - began > request->timeout_ns / 3 || !heap_walk__run(&walk))
		return first;
	second = describe(&walk, request);
	return second.reachable_count > first.reachable_count ? second : first;
}

static struct heap_request *read_request(void)
{
	char *bytes = NULL;
	ssize_t size = file__read_all(STDIN_FILENO, REQUEST_SIZE_LIMIT, &bytes);
	struct heap_request *request = (struct heap_request *)bytes;

	if (size < (ssize_t)sizeof(*request) ||
	    request->hint_count != (size - sizeof(*request)) / sizeof(struct thread_hint))
		_exit(EXIT_FAILURE);
	request->only_type[sizeof(request->only_type) - 1] = '\0';
	return request;
}

void heap_reader__run(void)
{
	const struct heap_request *request = read_request();
	struct process_memory process = process_memory__from_fd(WORKER_FIRST_FD);
	struct resident_memory resident = { { read_resident },
					    &process.memory,
					    WORKER_FIRST_FD + 1 };
	struct clr_runtime *runtime = clr_runtime__new(&process.memory, request->image);
	struct answer answer;
	int err;

	if (!worker__confine(&(struct worker_limits){ ADDRESS_LIMIT(request->memory_limit),
						      HEAP_OUTPUT_LIMIT,
						      request->timeout_ns + HEAP_GRACE_NS }))
		answer = refuse("its reader could not give up its privileges");
	else if ((err = clr_runtime__open(runtime, CLR_HEAP)))
		answer = refuse(clr_runtime__explain(runtime, CLR_HEAP, err));
	else
		answer = look(runtime, request,
			      request->avoids_swap ? &resident.memory : &process.memory);
	publish(answer.bytes, answer.size, sizeof(struct heap_progress));
	_exit(EXIT_SUCCESS);
}
