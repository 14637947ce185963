#include "user/heap/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/heap/chain_events.h"
#include "user/proc/procfs.h"
#include "user/proc/usage.h"

#define DEFAULT_MEMORY_LIMIT (4LL << 30)
#define DEFAULT_TIMEOUT_NS (120 * NS_PER_SEC)
#define DEFAULT_ROW_LIMIT 20000
#define HINT_LIMIT 65536
#define MESSAGES_PER_POLL 64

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
				    tid, procfs__blocked_at(hints->proc_fd, tid).stack_pointer };

	procfs__thread_name(hints->proc_fd, tid, hint.name);
	vec__push(&hints->all, hint);
	return hints->all.count < HINT_LIMIT;
}

static bool host_has_swap(void)
{
	struct sysinfo host;

	return sysinfo(&host) || host.totalswap;
}

/* Half of what is free is the most, so that the target still has room to grow meanwhile. */
static uint64_t memory_limit(const struct heap_options *options)
{
	int64_t room = usage__own_free_bytes() / 2;

	return MIN(options->memory_limit ?: DEFAULT_MEMORY_LIMIT, room);
}

int look_job__start(struct look_job *job, const struct clr_runtime *runtime,
		    const struct heap_options *options, const struct chain_options *chains)
{
	pid_t pid = job->delivery.pid;
	struct hints hints = { file__open_proc(pid, "", O_PATH) };
	/* A descriptor of its own, since the one that sets the switches can write. */
	int files[] = { openat(hints.proc_fd, "mem", O_RDONLY | O_CLOEXEC),
			openat(hints.proc_fd, "pagemap", O_RDONLY | O_CLOEXEC) };
	struct look_request *request;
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
	request->avoids_swap = !options->reads_swap && host_has_swap();
	request->with_paths = chains->with_paths;
	request->sample_hz = chains->sample_hz;
	snprintf(request->only_type, sizeof(request->only_type), "%s", options->only_type ?: "");
	vec_for_each(hint, &hints.all)
		request->hints[request->hint_count++] = *hint;

	job->began = clock__monotonic();
	/* If the runtime is still there, then these are of the same program. */
	err = files[0] < 0 || files[1] < 0 || !clr_runtime__exists(runtime)
		      ? -ESRCH
		      : worker__start(&job->worker, job->kind->name, request, size, files,
				      ARRAY_SIZE(files));
	close_fd(&files[0]);
	close_fd(&files[1]);
	close_fd(&hints.proc_fd);
	vec__free(&hints.all);
	free(request);
	return err;
}

static char *explain_end(int status)
{
	if (!WIFSIGNALED(status))
		return xstrdup("its reader failed, most likely at its limit on memory");
	if (WTERMSIG(status) == SIGALRM)
		return xstrdup("its reader ran out of time");
	return xasprintf("its reader was ended by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "?");
}

static void take_progress(struct look_job *job, struct cursor progress)
{
	job->progress.done_bytes = cursor__u64(&progress);
	job->progress.total_bytes = cursor__u64(&progress);
}

static void take_answer(struct look_job *job, struct cursor answer)
{
	struct look_delivery *delivery = &job->delivery;
	int64_t now = clock__monotonic();

	delivery->duration_ns = now - job->began;
	delivery->stamp.time = job->wall_offset + (job->kind->is_endless ? now : job->began);
	job->has_answered = true;
	if (!job->kind->deliver(delivery, answer))
		job->failure = xstrdup("its reader's answer makes no sense");
}

bool look_job__poll(struct look_job *job)
{
	enum worker_news news = WORKER_IS_BUSY;
	struct cursor body;
	uint32_t tag;
	int status;

	for (int taken = 0; taken < MESSAGES_PER_POLL && !job->failure &&
			    (news = worker__receive(&job->worker, &tag, &body)) == WORKER_HAS_SENT;
	     taken++) {
		if (tag == LOOK_PROGRESS)
			take_progress(job, body);
		else if (tag == LOOK_ANSWER)
			take_answer(job, body);
		else
			job->failure =
				xstrdup(cursor__string(&body) ?: "its reader gave no reason");
		if (job->has_answered && !job->kind->is_endless)
			return false;
	}
	if (job->failure || news != WORKER_HAS_ENDED)
		return !job->failure;
	status = worker__end(&job->worker);
	if (status || !job->kind->is_endless)
		job->failure = explain_end(status);
	return false;
}

void look_job__end(struct look_job *job)
{
	worker__end(&job->worker);
	chain_receiver__end(&job->delivery);
	free(job->failure);
}
