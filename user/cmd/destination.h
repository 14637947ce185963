/* -o, --format and --force: where a profile, a report or an export goes. */
#pragma once

#include "base/output.h"
#include "user/cmd/command.h"
#include "user/export/format.h"

struct destination {
	const char *path;	 /* NULL for stdout */
	const char *format_name; /* as typed, or NULL */
	bool force;
	bool is_partial; /* from a damaged recording, so it replaces a file only with --force */
	struct output output; /* while it is open */
};

/* Children for a command's argp. Each takes a struct destination as its input. */
extern const struct argp destination_argp;	   /* -o and --force */
extern const struct argp profile_destination_argp; /* those, and --format */

/*
 * Call it before long work. An earlier result may be replaced, but a recording only with --force,
 * and @input, which may be NULL, never. Like the two below, it logs why it failed.
 */
bool destination__check(const struct destination *destination, const char *input);
FILE *destination__open(struct destination *destination);
bool destination__close(struct destination *destination);

bool destination__is_stdout(const struct destination *destination);

/* By --format, else by the file's extension, else text. NULL after a usage error was logged. */
const struct profile_format *destination__profile_format(const struct destination *destination);
/* Writes @profile, with its notes on stderr if the format cannot show them. */
bool destination__write_profile(struct destination *destination,
				const struct profile_format *format, const struct profile *profile);
