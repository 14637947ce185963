/* A subcommand. Help, the man page and completions all come from its option table. */
#pragma once

#include <argp.h>

#include "base/util.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_BAD_USAGE = 2,
	STATUS_FOUND = 3,
};

struct command {
	const char *name;
	const char *summary; /* one line, for the list of commands */
	/* Its doc is a description, then "\vExamples:\n" and indented command lines. */
	const struct argp *argp;
	/* argv[0] is "clrbpf NAME". Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* Ends in NULL. */
extern const struct command *const commands[];

/* Parses the options into @input. Exits after --help, and with STATUS_BAD_USAGE on a mistake. */
void command__parse(const struct argp *argp, int argc, char **argv, void *input);

/* The value of an option, or a usage error that names it. A bare number counts @bare_ns. */
int64_t option__duration(struct argp_state *state, const char *name, const char *text,
			 int64_t bare_ns);
/* A duration below which lines are hidden. Warns of a bare number, which would hide them all. */
int64_t option__threshold(struct argp_state *state, const char *name, const char *text);
int64_t option__bytes(struct argp_state *state, const char *name, const char *text);
int64_t option__int(struct argp_state *state, const char *name, const char *text, int64_t min,
		    int64_t max);
/* Of one core: "5", "0.5" or "5%". */
double option__percent(struct argp_state *state, const char *name, const char *text);
bool option__is_number(const char *text);
/* Reports that @text is no good for the option @name, because of @problem, and exits. */
void option__refuse(struct argp_state *state, const char *name, const char *text,
		    const char *problem);
