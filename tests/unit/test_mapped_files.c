/* The files of a process that is going away. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/maps.h"
#include "clr/code/mapped_files.h"
#include "tests/unit/unit.h"

static const char in_this_file[] = "mapped";

static void *sleep_forever(void *unused UNUSED)
{
	for (;;)
		pause();
	return NULL;
}

static void end_first_thread_on_a_byte(int fd)
{
	pthread_t other;
	char byte;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pthread_create(&other, NULL, sleep_forever, NULL);
	syscall(SYS_exit, read(fd, &byte, 1));
}

static bool has_maps(pid_t pid)
{
	struct maps maps;
	bool has_any = maps__read(&maps, pid) == 0 && maps.all.count;

	maps__free(&maps);
	return has_any;
}

static void files_stay_known_once_the_first_thread_has_exited(void **state UNUSED)
{
	struct process_memory process;
	struct mapped_files files;
	char text[sizeof(in_this_file)] = "";
	int gate[2];
	pid_t pid;

	assert_int_equal(pipe(gate), 0);
	pid = fork();
	assert_true(pid >= 0);
	if (!pid)
		end_first_thread_on_a_byte(gate[0]);
	assert_int_equal(process_memory__open(&process, pid, O_RDONLY), 0);
	mapped_files__init(&files, pid, &process.memory, (uintptr_t)in_this_file);
	mapped_files__note(&files, INT64_MAX);

	assert_int_equal(write(gate[1], "", 1), 1);
	while (has_maps(pid))
		usleep(1000);
	mapped_files__note(&files, INT64_MAX);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);

	memory__read(&files.memory, (uintptr_t)in_this_file, text, sizeof(text));
	assert_string_equal(text, in_this_file);
	mapped_files__free(&files);
	process_memory__close(&process);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_stay_known_once_the_first_thread_has_exited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
