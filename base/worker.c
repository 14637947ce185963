#include "base/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define DESCRIPTOR_LIMIT (WORKER_FIRST_FD + WORKER_FILE_LIMIT)
#define PIPE_SIZE (1 << 20)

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
	int output[2], descriptors[DESCRIPTOR_LIMIT], count = WORKER_FIRST_FD, err;

	*worker = (struct worker){ .output_fd = -1 };
	if (pipe2(output, O_CLOEXEC))
		return -errno;
	worker->output_fd = output[0];
	fcntl(output[0], F_SETFL, O_NONBLOCK);
	fcntl(output[0], F_SETPIPE_SZ, PIPE_SIZE);
	descriptors[STDIN_FILENO] = memfd_create("request", MFD_CLOEXEC);
	descriptors[STDOUT_FILENO] = output[1];
	descriptors[STDERR_FILENO] = open("/dev/null", O_WRONLY | O_CLOEXEC);
	for (size_t i = 0; i < MIN(file_count, WORKER_FILE_LIMIT); i++)
		descriptors[count++] = files[i];
	err = pwrite(descriptors[STDIN_FILENO], request, size, 0) == (ssize_t)size
		      ? spawn(&worker->pid, job, descriptors, count)
		      : -errno;
	for (int i = 0; i < WORKER_FIRST_FD; i++)
		close_fd(&descriptors[i]);
	if (err)
		worker__end(worker);
	return err;
}

/* Reads on until @size bytes of the message are there. Those from @start on go to @part. */
static enum worker_news fill(struct worker *worker, void *part, size_t start, size_t size)
{
	while (worker->received < size) {
		ssize_t count = read(worker->output_fd, (uint8_t *)part + worker->received - start,
				     size - worker->received);

		if (count <= 0)
			return count && (errno == EAGAIN || errno == EINTR) ? WORKER_IS_BUSY
									    : WORKER_HAS_ENDED;
		worker->received += count;
	}
	return WORKER_HAS_SENT;
}

enum worker_news worker__receive(struct worker *worker, uint32_t *tag, struct cursor *body)
{
	const struct worker_header *header = &worker->header;
	enum worker_news news;

	if (!worker->received) {
		free(worker->body);
		worker->body = NULL;
	}
	news = fill(worker, &worker->header, 0, sizeof(*header));
	if (news != WORKER_HAS_SENT)
		return news;
	if (header->size > WORKER_MESSAGE_LIMIT)
		return WORKER_HAS_ENDED;
	worker->body = worker->body ?: xcalloc(header->size + 1, 1);
	news = fill(worker, worker->body, sizeof(*header), sizeof(*header) + header->size);
	if (news == WORKER_HAS_SENT) {
		*tag = header->tag;
		*body = cursor__over(worker->body, header->size);
		worker->received = 0;
	}
	return news;
}

int worker__end(struct worker *worker)
{
	int status = 0;

	if (worker->pid > 0) {
		kill(worker->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	}
	close_fd(&worker->output_fd);
	free(worker->body);
	*worker = (struct worker){ .output_fd = -1 };
	return status;
}

static void write_all(const uint8_t *bytes, size_t size)
{
	for (ssize_t count; size; bytes += count, size -= count)
		if ((count = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, bytes, size))) <= 0)
			_exit(EXIT_FAILURE);
}

void worker__send(uint32_t tag, const void *body, size_t size)
{
	const struct worker_header header = { tag, size };

	if (size > WORKER_MESSAGE_LIMIT)
		_exit(EXIT_FAILURE);
	write_all((const uint8_t *)&header, sizeof(header));
	write_all(body, size);
}
