#include "user/heap/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "user/model/event_wire.h"
#include "user/model/heap_look.h"
#include "user/proc/procfs.h"
#include "user/proc/usage.h"

#define DEFAULT_MEMORY_LIMIT (4LL << 30)
#define DEFAULT_TIMEOUT_NS (120 * NS_PER_SEC)
#define DEFAULT_ROW_LIMIT 20000
#define HOLDER_LIMIT 100
#define HINT_LIMIT 65536

struct hints {
	int proc_fd;
	bool has_own_namespace;
	VEC(struct thread_hint) all;
};

static bool add_hint(void *context, pid_t tid)
{
	struct hints *hints = context;
	struct thread_hint hint = { hints->has_own_namespace ? procfs__own_tid(hints->proc_fd, tid)
							     : tid,
				    tid, procfs__stack_pointer(hints->proc_fd, tid) };

	procfs__thread_name(hints->proc_fd, tid, hint.name);
	vec__push(&hints->all, hint);
	return hints->all.count < HINT_LIMIT;
}

/* Half of what is free is the most, so that the target still has room to grow meanwhile. */
static uint64_t memory_limit(const struct heap_options *options)
{
	int64_t room = usage__own_free_bytes() / 2;

	return MIN(options->memory_limit ?: DEFAULT_MEMORY_LIMIT, room);
}

int heap_job__start(struct worker *worker, pid_t pid, const struct clr_runtime *runtime,
		    const struct heap_options *options)
{
	struct hints hints = { file__open_proc(pid, "", O_PATH) };
	/* A descriptor of its own, since the one that sets the switches can write. */
	int files[] = { openat(hints.proc_fd, "mem", O_RDONLY | O_CLOEXEC),
			openat(hints.proc_fd, "pagemap", O_RDONLY | O_CLOEXEC) };
	struct heap_request *request;
	size_t size;
	int err;

	hints.has_own_namespace = procfs__own_tid(hints.proc_fd, pid) != pid;
	procfs__each_id(hints.proc_fd, "task", add_hint, &hints);
	size = sizeof(*request) + hints.all.count * sizeof(struct thread_hint);
	request = xcalloc(1, size);
	request->image = runtime->image;
	request->memory_limit = memory_limit(options);
	request->timeout_ns = options->timeout_ns ?: DEFAULT_TIMEOUT_NS;
	request->row_limit = options->row_limit ?: DEFAULT_ROW_LIMIT;
	request->avoids_swap = !options->reads_swap;
	snprintf(request->only_type, sizeof(request->only_type), "%s", options->only_type ?: "");
	vec_for_each(hint, &hints.all)
		request->hints[request->hint_count++] = *hint;

	/* If the runtime is still there, then these are of the same program. */
	err = files[0] < 0 || files[1] < 0 || !clr_runtime__exists(runtime)
		      ? -ESRCH
		      : worker__start(worker, HEAP_READER_JOB, request, size, files,
				      ARRAY_SIZE(files));
	close_fd(&files[0]);
	close_fd(&files[1]);
	close_fd(&hints.proc_fd);
	vec__free(&hints.all);
	free(request);
	return err;
}

struct heap_progress heap_job__progress(const struct worker *worker)
{
	struct heap_progress progress;

	return file__read_at(worker->output_fd, 0, &progress, sizeof(progress))
		       ? (struct heap_progress){ 0 }
		       : progress;
}

static char *explain_end(int status)
{
	if (!WIFSIGNALED(status))
		return xstrdup("its reader failed, most likely at its limit on memory");
	if (WTERMSIG(status) == SIGALRM)
		return xstrdup("its reader ran out of time");
	return xasprintf("its reader was ended by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "?");
}

/* Returns NULL if all of it is there, else why it is not. */
static char *read_look(struct heap_look *look, struct cursor bytes, const struct event *began)
{
	struct event event;

	cursor__take(&bytes, sizeof(struct heap_progress));
	while (event_wire__read(&bytes, &event)) {
		event.time = began->time;
		event.process = began->process;
		if (event.kind == EVENT_LOST && event.lost.reason)
			return xstrdup(event.lost.reason);
		if (event_kind__is_of_heap(event.kind) && heap_look__add(look, &event))
			return NULL;
	}
	return xstrdup("its reader's answer makes no sense");
}

#define send_each(events, sink)                                                                    \
	vec_for_each(event, events)                                                                \
	event_sink__send(sink, *event)

static void send_look(const struct heap_look *look, const struct event_sink *sink)
{
	struct heap_holders holders = heap_holders__find(look, NULL, HOLDER_LIMIT);

	send_each(&look->generations, sink);
	send_each(&look->types, sink);
	send_each(&look->nodes, sink);
	vec_for_each(holder, &holders.all)
		event_sink__send(sink, holder->event);
	send_each(&look->pins, sink);
	send_each(&look->assemblies, sink);
	event_sink__send(sink, look->heap);
	heap_holders__free(&holders);
}

char *heap_job__finish(struct worker *worker, const struct event *began, int64_t duration_ns,
		       const struct event_sink *sink)
{
	struct heap_look look = { 0 };
	char *bytes = NULL, *failure;
	ssize_t size = file__read_all(worker->output_fd, HEAP_OUTPUT_LIMIT, &bytes);
	int status = worker__end(worker);

	failure = status ? explain_end(status)
			 : read_look(&look, cursor__over(bytes, MAX(size, 0)), began);
	if (!failure) {
		look.heap->heap.duration_ns = duration_ns;
		send_look(&look, sink);
	}
	heap_look__free(&look);
	free(bytes);
	return failure;
}
