#include "user/cmd/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "user/cmd/advice.h"

#define PROFILE_FORMATS "text, folded, html, pprof or speedscope"

enum {
	OPTION_FORCE = 0x100,
	OPTION_FORMAT,
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct destination *destination = state->input;

	switch (key) {
	case 'o':
		if (!*arg)
			option__refuse(state, "-o", arg, "expected a file name, or - for stdout");
		destination->path = arg;
		return 0;
	case OPTION_FORMAT:
		destination->format_name = arg;
		return 0;
	case OPTION_FORCE:
		destination->force = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0,
	  PROFILE_FORMATS " (default: by the extension of FILE, else text)" },
	{ "output", 'o', "FILE", 0, "Write to FILE; - is stdout" },
	{ "force", OPTION_FORCE, NULL, 0, "Replace FILE even if it is a recording" },
	{},
};

const struct argp profile_destination_argp = { options, parse_option };
const struct argp destination_argp = { options + 1, parse_option };

static const char *path_of(const struct destination *destination)
{
	return destination->path ?: "-";
}

bool destination__is_stdout(const struct destination *destination)
{
	return text__equal(path_of(destination), "-") ||
	       text__equal(destination->path, "/dev/stdout");
}

static bool is_same_file(const char *output, const char *input)
{
	struct stat written, read;

	if (text__equal(output, "-") ? fstat(STDOUT_FILENO, &written) : stat(output, &written))
		return false;
	if (text__equal(input, "-") ? fstat(STDIN_FILENO, &read) : stat(input, &read))
		return false;
	return S_ISREG(read.st_mode) && written.st_dev == read.st_dev &&
	       written.st_ino == read.st_ino;
}

static bool is_database(const char *path)
{
	static const char magic[] = "SQLite format 3";
	int fd = output__is_stream(path) ? -1 : file__open_regular(path);
	char start[sizeof(magic)];
	bool found = fd >= 0 && !file__read_at(fd, 0, start, sizeof(start)) &&
		     !memcmp(start, magic, sizeof(magic));

	close_fd(&fd);
	return found;
}

bool destination__check(const struct destination *destination, const char *input)
{
	const char *path = path_of(destination);

	if (input && is_same_file(path, input)) {
		log__error("cannot write '%s': it is the recording that is being read. Choose "
			   "another name.",
			   path);
		return false;
	}
	return output__check(path, destination->force || !is_database(path));
}

FILE *destination__open(struct destination *destination)
{
	const char *path = path_of(destination);

	fflush(stdout);
	return output__open(&destination->output, path, destination->force || !is_database(path))
		       ? output__stream(&destination->output)
		       : NULL;
}

bool destination__close(struct destination *destination)
{
	const char *path = path_of(destination);

	if (destination->is_partial && destination->output.draft && !destination->force) {
		log__error("'%s' is left as it was. To see what is sound, choose another name or "
			   "add --force.",
			   path);
		output__discard(&destination->output);
		return false;
	}
	if (!output__commit(&destination->output))
		return false;
	if (!output__is_stream(path))
		log__info("wrote %s", path);
	return true;
}

const struct profile_format *destination__profile_format(const struct destination *destination)
{
	const char *path = path_of(destination), *name = destination->format_name;
	const struct profile_format *format =
		name ? profile_format__named(name) : profile_format__for_path(path);
	const char *advice = advice__for_format(name, path);

	if (!format && advice)
		log__error("%s '%s': %s. --format takes " PROFILE_FORMATS ".",
			   name ? "--format" : "-o", name ?: path, advice);
	else if (!format && name)
		log__error("--format '%s': expected " PROFILE_FORMATS ".", name);
	else if (!format && output__is_stream(path))
		return &profile_formats[0];
	else if (!format)
		log__error("the extension of '%s' names no format. Add --format " PROFILE_FORMATS
			   ".",
			   path);
	else if (format->binary && destination__is_stdout(destination) && isatty(STDOUT_FILENO))
		log__error("%s is not for a terminal. Add -o FILE.", format->name);
	else
		return format;
	return NULL;
}

static void log_note(UNUSED void *context, const char *text)
{
	log__warn("%s", text);
}

bool destination__write_profile(struct destination *destination,
				const struct profile_format *format, const struct profile *profile)
{
	FILE *out = destination__open(destination);

	if (!out)
		return false;
	format->write(profile, out);
	if (!format->shows_notes)
		profile__notes(profile, log_note, NULL);
	return destination__close(destination);
}
