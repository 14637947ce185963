#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/worker.h"
#include "user/cmd/advice.h"
#include "user/cmd/command.h"
#include "user/heap/reader.h"

static void print_help(FILE *out)
{
	fputs("Usage: clrbpf COMMAND [OPTION...]\n"
	      "Trace every .NET process on this host, with no agent and no restart.\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
	fputs("\nExamples:\n"
	      "  sudo clrbpf ps\n"
	      "  sudo clrbpf gc --all\n"
	      "  sudo clrbpf exceptions -p 1234 -d 10s\n\n"
	      "'clrbpf COMMAND --help' gives a command's options; 'clrbpf --version' the "
	      "version.\n",
	      out);
}

static int run(const char *name, int argc, char **argv)
{
	static char title[64];

	for (const struct command *const *command = commands; *command; command++) {
		if (!text__equal((*command)->name, name))
			continue;
		snprintf(title, sizeof(title), "clrbpf %s", name);
		argv[0] = title;
		if (argc > 1 && text__equal(argv[1], "-h"))
			argv[1] = "--help";
		return (*command)->run(argc, argv);
	}
	log__error("'%s' is not a command. %s", name,
		   advice__for_command(name) ?: "'clrbpf --help' lists them.");
	return STATUS_BAD_USAGE;
}

/*
 * After "2>&-", messages would go to whatever took descriptor 2, such as the guardian's socket.
 * With SIGCHLD ignored, the end of a command could not be waited for.
 */
static void mend_inherited_state(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_fd(&fd);
	signal(SIGCHLD, SIG_DFL);
}

/* A reader that leaves early, as head does, is no failure. */
static bool finish_output(void)
{
	int err = fflush(stdout) ? errno : 0;
	struct stat out;

	if (!ferror(stdout) ||
	    (fstat(STDOUT_FILENO, &out) == 0 && (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode))))
		return true;
	log__error("The output is incomplete: %s.", err ? strerror(err) : "a write failed");
	return false;
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : NULL;
	int status;

	mend_inherited_state();
	if (!word) {
		print_help(stderr);
		return STATUS_BAD_USAGE;
	}
	if (argc == 3 && text__equal(word, WORKER_FLAG))
		look_reader__run(argv[2]);
	if (text__equal(word, "--version") || text__equal(word, "-V") ||
	    text__equal(word, "version")) {
		printf("clrbpf %s\n", clrbpf_version);
		return STATUS_DONE;
	}
	if (text__equal(word, "--help") || text__equal(word, "-h") || text__equal(word, "help")) {
		if (argc > 2)
			return run(argv[2], 2, (char *[]){ NULL, "--help", NULL });
		print_help(stdout);
		return STATUS_DONE;
	}
	status = run(word, argc - 1, argv + 1);
	return status == STATUS_FAILED || finish_output() ? status : STATUS_FAILED;
}
