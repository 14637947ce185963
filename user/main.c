#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "user/cmd/command.h"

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
		return (*command)->run(argc, argv);
	}
	log__error("'%s' is not a command. 'clrbpf --help' lists them.", name);
	return STATUS_BAD_USAGE;
}

int main(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : NULL;

	if (!word) {
		print_help(stderr);
		return STATUS_BAD_USAGE;
	}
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
	return run(word, argc - 1, argv + 1);
}
