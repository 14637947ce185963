#include "user/capture/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "user/proc/scan.h"

#define STOP_POLL_US 100
#define STOP_POLLS 5000
#define TERMINATE_TIMEOUT_MS 3000
#define ANCESTOR_LIMIT 64

/* The statuses that shells use. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

static _Noreturn void run(char **command, int gate)
{
	bool is_missing;
	char go;

	/* If clrbpf is killed while it holds this process, the kernel sets it going again. */
	prctl(PR_SET_PDEATHSIG, SIGCONT);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(STATUS_CANNOT_RUN);
	execvp(command[0], command);
	is_missing = errno == ENOENT;
	log__error("Cannot run '%s': %s. %s", command[0], strerror(errno),
		   is_missing ? "Give its full path: sudo has a PATH of its own."
			      : "It must be an executable; put dotnet before a .dll.");
	_exit(is_missing ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* Keeps the command off a terminal that clrbpf draws on. */
static void redirect(int output)
{
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
}

bool child__prepare(struct child *child, char **command, int output)
{
	int gate[2] = { -1, -1 };
	pid_t pid = pipe2(gate, O_CLOEXEC) ? -1 : fork();

	if (pid == 0) {
		close(gate[1]);
		if (output)
			redirect(output);
		run(command, gate[0]);
	}
	if (pid < 0) {
		log__error("Cannot start '%s': %s.", command[0], strerror(errno));
		close_fd(&gate[1]);
	} else {
		*child = (struct child){
			.pid = pid,
			.gate = gate[1],
			.exit_fd = (int)syscall(SYS_pidfd_open, pid, 0),
		};
	}
	close_fd(&gate[0]);
	return pid > 0;
}

void child__start(struct child *child)
{
	if (write(child->gate, "", 1) < 0)
		log__debug("the command ended before it began: %s", strerror(errno));
	close_fd(&child->gate);
}

void child__await_stop(struct child *child)
{
	for (int i = 0; i < STOP_POLLS && !child->is_held; i++) {
		siginfo_t change = { 0 };

		if (waitid(P_PID, child->pid, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT) ||
		    change.si_pid)
			break;
		usleep(STOP_POLL_US);
	}
	child->is_held = true;
}

void child__resume(struct child *child)
{
	child->is_held = false;
	if (!child->ended)
		kill(child->pid, SIGCONT);
}

bool child__has_ended(struct child *child)
{
	int status;

	if (child->pid && !child->ended && waitpid(child->pid, &status, WNOHANG) > 0) {
		child->ended = true;
		child->status = WIFEXITED(status) ? WEXITSTATUS(status)
						  : STATUS_SIGNAL_BASE + WTERMSIG(status);
	}
	return child->ended;
}

bool child__is_ancestor_of(const struct child *child, pid_t pid)
{
	pid_t group;

	for (int i = 0; i < ANCESTOR_LIMIT && pid > 1 && pid != child->pid; i++)
		if (scan__parent_and_group(pid, &pid, &group))
			return false;
	return pid == child->pid;
}

void child__terminate(struct child *child)
{
	struct pollfd end = { .fd = child->exit_fd, .events = POLLIN };

	if (!child->pid)
		return;
	close_fd(&child->gate);
	if (!child__has_ended(child)) {
		kill(child->pid, SIGTERM);
		kill(child->pid, SIGCONT);
		poll(&end, 1, TERMINATE_TIMEOUT_MS);
		if (!child__has_ended(child))
			log__warn("the command (pid %d) is still running after SIGTERM",
				  child->pid);
	}
	close_fd(&child->exit_fd);
	child->pid = 0;
}
