#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/output.h"
#include "base/text.h"
#include "user/cmd/command.h"
#include "user/serve/control.h"
#include "user/store/spool.h"

enum {
	OPTION_DIR = 0x700,
	OPTION_FORCE,
};

struct snapshot {
	const char *folder, *output;
	bool force;
};

static const struct argp_option options[] = {
	{ "dir", OPTION_DIR, "FOLDER", 0,
	  "The --dir of that serve (" SAVE_FOLDER_DEFAULT_PATH ")" },
	{ "output", 'o', "FILE", 0, "Copy the recording to FILE, or to stdout with -" },
	{ "force", OPTION_FORCE, NULL, 0, "Replace FILE if it exists" },
	{ 0 },
};

static error_t parse(int key, char *text, struct argp_state *state)
{
	struct snapshot *snapshot = state->input;

	switch (key) {
	case OPTION_DIR:
		snapshot->folder = text;
		break;
	case 'o':
		if (text__equal(text, "-") && isatty(STDOUT_FILENO))
			option__refuse(state, "-o", text, "a recording is binary: redirect stdout");
		snapshot->output = text;
		break;
	case OPTION_FORCE:
		snapshot->force = true;
		break;
	case ARGP_KEY_ARG:
		option__refuse(state, "argument", text, "put -o before a file to copy it to");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse,
	.doc = "Have the running 'clrbpf serve' save its last few minutes, and print the path of "
	       "the recording."
	       "\vExamples:\n"
	       "  sudo clrbpf snapshot\n"
	       "  sudo clrbpf snapshot -o incident.clrbpf",
};

static void explain(const char *folder, int err)
{
	if (err == -ENOENT || err == -ECONNREFUSED)
		log__error("no 'clrbpf serve' is recording to %s. Start one, or give the --dir "
			   "that it has.",
			   folder);
	else if (err == -EACCES)
		log__error("only root may ask for a snapshot. Use sudo.");
	else if (err == -EPERM)
		log__error("the socket in %s is another user's. Give the --dir of serve.", folder);
	else
		log__error("cannot reach 'clrbpf serve' in %s: %s.", folder, strerror(-err));
}

static bool ask(const char *folder, int folder_fd, struct save_outcome *outcome)
{
	int fd = folder_fd < 0 ? folder_fd : control__connect(folder_fd);

	if (fd < 0) {
		explain(folder, fd);
		return false;
	}
	if (!control__receive(fd, outcome))
		log__error("no snapshot: serve ended before it answered.");
	else if (!outcome->saved)
		log__error("no snapshot: %s", outcome->text);
	close_fd(&fd);
	return outcome->saved;
}

static bool copy(const struct snapshot *snapshot, int folder_fd, const char *file)
{
	int from = file__open_in_root(folder_fd, file);
	struct output output;
	int err = MIN(from, 0);
	bool copied = false;

	if (!err && output__open(&output, snapshot->output, snapshot->force)) {
		err = spool__copy(from, output.fd);
		if (err)
			output__discard(&output);
		else
			copied = output__commit(&output);
	}
	if (err)
		log__error("cannot copy it to '%s': %s.", snapshot->output, strerror(-err));
	close_fd(&from);
	return copied;
}

static int run(int argc, char **argv)
{
	struct snapshot snapshot = { SAVE_FOLDER_DEFAULT_PATH };
	struct save_outcome outcome = { 0 };
	int folder_fd;
	bool done;

	command__parse(&argp, argc, argv, &snapshot);
	if (snapshot.output && !output__check(snapshot.output, snapshot.force))
		return STATUS_FAILED;

	folder_fd = output__open_folder(snapshot.folder);
	done = ask(snapshot.folder, folder_fd, &outcome);
	if (done && snapshot.output) {
		log__info("saved %s/%s", snapshot.folder, outcome.text);
		done = copy(&snapshot, folder_fd, outcome.text);
	} else if (done) {
		printf("%s/%s\n", snapshot.folder, outcome.text);
	}
	close_fd(&folder_fd);
	return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command snapshot_command = {
	"snapshot",
	"Save the running flight recorder now",
	&argp,
	run,
};
