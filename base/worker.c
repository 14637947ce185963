#include "base/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT (WORKER_FIRST_FD + WORKER_FILE_LIMIT)

static int spawn(pid_t *pid, const char *job, const int *descriptors, int count)
{
	char *const arguments[] = { "clrbpf", WORKER_FLAG, (char *)job, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int copies[DESCRIPTOR_LIMIT], err = 0;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < count; i++) {
		/* Out of the way first, since one may have the number that another is to get. */
		copies[i] = fcntl(descriptors[i], F_DUPFD_CLOEXEC, DESCRIPTOR_LIMIT);
		err = err ?: posix_spawn_file_actions_adddup2(&actions, copies[i], i);
	}
	posix_spawn_file_actions_addclosefrom_np(&actions, count);
	/* Ctrl-C is for the parent to act on. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	if (!err)
		err = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments,
				  (char *[]){ NULL });
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	for (int i = 0; i < count; i++)
		close_fd(&copies[i]);
	return -err;
}

int worker__start(struct worker *worker, const char *job, const void *request, size_t size,
		  const int *files, size_t file_count)
{
	int descriptors[DESCRIPTOR_LIMIT] = {
		[STDIN_FILENO] = memfd_create("request", MFD_CLOEXEC),
		[STDOUT_FILENO] = memfd_create("output", MFD_CLOEXEC),
		[STDERR_FILENO] = open("/dev/null", O_WRONLY | O_CLOEXEC),
	};
	int count = WORKER_FIRST_FD, err;

	*worker = (struct worker){ .exit_fd = -1, .output_fd = descriptors[STDOUT_FILENO] };
	for (size_t i = 0; i < MIN(file_count, WORKER_FILE_LIMIT); i++)
		descriptors[count++] = files[i];
	err = pwrite(descriptors[STDIN_FILENO], request, size, 0) == (ssize_t)size
		      ? spawn(&worker->pid, job, descriptors, count)
		      : -errno;
	close_fd(&descriptors[STDIN_FILENO]);
	close_fd(&descriptors[STDERR_FILENO]);
	if (!err && (worker->exit_fd = (int)syscall(SYS_pidfd_open, worker->pid, 0)) < 0)
		err = -errno;
	if (err)
		worker__end(worker);
	return err;
}

bool worker__has_ended(const struct worker *worker)
{
	return poll(&(struct pollfd){ worker->exit_fd, POLLIN }, 1, 0) > 0;
}

int worker__end(struct worker *worker)
{
	int status = 0;

	if (worker->pid > 0) {
		kill(worker->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	}
	worker->pid = 0;
	close_fd(&worker->exit_fd);
	close_fd(&worker->output_fd);
	return status;
}
