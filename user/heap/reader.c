#include "user/heap/reader.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/worker.h"
#include "user/proc/pagemap.h"

#define REQUEST_SIZE_LIMIT (16u << 20)
/* For metadata, types and the tree of holders, which the walk does not count. */
#define FIXED_BYTES (32ULL << 20)
/* The kernel limits addresses, and arrays reserve up to twice what they use. */
#define ADDRESS_LIMIT(memory) (2 * (memory) + 4 * FIXED_BYTES)
/* A reader is told to end in time. This much later its worker is ended for it. */
#define GRACE_NS (30 * NS_PER_SEC)
#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)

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

static void show_progress(uint64_t done_bytes, uint64_t total_bytes)
{
	static int64_t shown_at;
	const struct look_progress progress = { done_bytes, total_bytes };

	if (done_bytes < total_bytes && clock__monotonic() - shown_at < PROGRESS_INTERVAL_NS)
		return;
	shown_at = clock__monotonic();
	worker__send(LOOK_PROGRESS, &progress, sizeof(progress));
}

void look_answer__begin(struct look_answer *answer)
{
	answer->out = open_memstream(&answer->bytes, &answer->size);
	if (!answer->out)
		_exit(EXIT_FAILURE);
}

void look_answer__send(struct look_answer *answer)
{
	if (fflush(answer->out) || ferror(answer->out))
		_exit(EXIT_FAILURE);
	worker__send(LOOK_ANSWER, answer->bytes, answer->size);
	look_answer__drop(answer);
}

void look_answer__drop(struct look_answer *answer)
{
	fclose(answer->out);
	free(answer->bytes);
}

static struct look_request *read_request(void)
{
	char *bytes = NULL;
	ssize_t size = file__read_all(STDIN_FILENO, REQUEST_SIZE_LIMIT, &bytes);
	struct look_request *request = (struct look_request *)bytes;

	if (size < (ssize_t)sizeof(*request) ||
	    request->hint_count != (size - sizeof(*request)) / sizeof(struct thread_hint))
		_exit(EXIT_FAILURE);
	request->only_type[sizeof(request->only_type) - 1] = '\0';
	return request;
}

static const struct look_kind *find_kind(const char *name)
{
	for (int id = 0; id < LOOK_KIND_COUNT; id++)
		if (text__equal(look_kinds[id].name, name))
			return &look_kinds[id];
	_exit(EXIT_FAILURE);
}

static const char *confine_and_read(const struct look_kind *kind, const struct look_reader *reader)
{
	const struct look_request *request = reader->request;
	const char *refusal;
	int err;

	if (!worker__confine(&(struct worker_limits){ ADDRESS_LIMIT(request->memory_limit), 0,
						      request->timeout_ns + GRACE_NS }))
		return "its reader could not give up its privileges";
	err = clr_runtime__open(reader->runtime, CLR_HEAP);
	if (err)
		return clr_runtime__explain(reader->runtime, CLR_HEAP, err);
	refusal = kind->read(reader);
	return refusal && !clr_runtime__exists(reader->runtime) ? LOOK_TARGET_ENDED : refusal;
}

void look_reader__run(const char *kind_name)
{
	const struct look_kind *kind = find_kind(kind_name);
	const struct look_request *request = read_request();
	struct process_memory process = process_memory__from_fd(WORKER_FIRST_FD);
	struct resident_memory resident = { { read_resident },
					    &process.memory,
					    WORKER_FIRST_FD + 1 };
	const struct look_reader reader = {
		request,
		clr_runtime__new(&process.memory, request->image),
		{ request->avoids_swap ? &resident.memory : &process.memory, request->hints,
		  request->hint_count,
		  request->memory_limit - MIN(FIXED_BYTES, request->memory_limit / 2),
		  clock__monotonic() + request->timeout_ns, show_progress },
	};
	const char *refusal = confine_and_read(kind, &reader);

	if (refusal)
		worker__send(LOOK_REFUSAL, refusal, strlen(refusal) + 1);
	_exit(EXIT_SUCCESS);
}
