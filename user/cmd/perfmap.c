#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/maps.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "perfmap/perf_data.h"
#include "perfmap/symbol_file.h"
#include "user/cmd/command.h"
#include "user/proc/dotnet_process.h"
#include "user/stack/managed_names.h"

enum {
	OPTION_FORCE = 0x100,
	OPTION_PERF_DATA,
};

struct options {
	pid_t pid;
	const char *output, *perf_data;
	bool force;
};

/* Where the map goes. A container's folder is held open, so that no link can lead out of it. */
struct place {
	char *path, *shown;
	int folder_fd;
};

struct listing {
	FILE *out;
	int64_t methods, unnamed;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'o':
		options->output = arg;
		return 0;
	case OPTION_FORCE:
		options->force = true;
		return 0;
	case OPTION_PERF_DATA:
		options->perf_data = arg;
		return 0;
	case 'p':
	case ARGP_KEY_ARG:
		if (options->pid)
			argp_error(state, "a map is for one process. Run it once for each PID");
		options->pid = (pid_t)option__int(state, "PID", arg, 1, INT32_MAX);
		return 0;
	case ARGP_KEY_END:
		if (!options->pid)
			argp_error(state, "give the PID of a .NET process. 'clrbpf ps' lists them");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "pid", 'p', "PID", 0, "The same as the argument" },
	{ "process-id", 0, NULL, OPTION_ALIAS },
	{ "output", 'o', "FILE", 0,
	  "Write here, or to stdout for '-' (default: perf-PID.map in the process's /tmp)" },
	{ "force", OPTION_FORCE, NULL, 0, "Replace a file that is not an earlier map of clrbpf's" },
	{ "perf-data", OPTION_PERF_DATA, "FILE", 0,
	  "Also edit this recording of perf's in place, so that perf uses the map for all of the "
	  "process's managed code" },
	{ 0 },
};

static const struct argp perfmap_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "PID",
	.doc = "Writes the names of a process's managed code, as it is now, where perf and "
	       "bpftrace "
	       "look for them.\vExamples:\n"
	       "  sudo clrbpf perfmap 4242\n"
	       "  sudo perf record -g -p 4242 sleep 10\n"
	       "  sudo clrbpf perfmap 4242 --perf-data perf.data && sudo perf report",
};

/* NULL after logging why. */
static struct managed_names *open_names(struct dotnet_process *process, pid_t pid)
{
	int err;

	if (!dotnet_process__open(process, pid))
		return NULL;
	err = clr_runtime__open(process->clr, CLR_CODE);
	if (!err)
		return managed_names__new(pid, process->clr);
	log__error("cannot read the code of process %d: %s. %s", pid,
		   clr_runtime__explain(process->clr, CLR_CODE, err),
		   err == -ENOTSUP ? "Have it write its own map, with DOTNET_PerfMapEnabled=1."
				   : "Try again.");
	return NULL;
}

static bool has_open(pid_t pid, const char *path)
{
	int fd = file__open_proc(pid, "fd", O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	struct stat file, other;
	bool found = false;

	if (!folder)
		return false;
	if (lstat(path, &file) == 0) {
		for (const struct dirent *entry; !found && (entry = readdir(folder));)
			found = fstatat(fd, entry->d_name, &other, 0) == 0 &&
				other.st_dev == file.st_dev && other.st_ino == file.st_ino;
	}
	closedir(folder);
	return found;
}

/* The process's own /tmp, if it has one that can be written to; else -1. */
static int open_private_tmp(pid_t pid)
{
	int root_fd = file__open_proc(pid, "root", O_PATH | O_DIRECTORY);
	int fd = openat(root_fd, "tmp", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat theirs, ours;

	if (fstat(fd, &theirs) || faccessat(fd, ".", W_OK, AT_EACCESS) ||
	    (!stat("/tmp", &ours) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
		close_fd(&fd);
	close_fd(&root_fd);
	return fd;
}

/* bpftrace looks only in the process's /tmp. perf looks there, and then in its own. */
static struct place choose_place(const struct options *options)
{
	struct place place = { .folder_fd = options->output ? -1 : open_private_tmp(options->pid) };
	struct symbol_folder own;

	if (place.folder_fd < 0) {
		place.path =
			xstrdup(options->output) ?: xasprintf("/tmp/perf-%d.map", options->pid);
		place.shown = xstrdup(output__is_stream(place.path) ? "the output" : place.path);
		return place;
	}
	symbol_folder__read(&own, options->pid, -1);
	place.path = xasprintf("/proc/self/fd/%d/perf-%d.map", place.folder_fd, own.own_pid);
	place.shown = xasprintf("/proc/%d/root/tmp/perf-%d.map", options->pid, own.own_pid);
	symbol_folder__free(&own);
	return place;
}

static bool is_earlier_map(const char *path)
{
	int fd = file__open_regular(path);
	bool ours = perf_map__is_ours(fd);

	close_fd(&fd);
	return ours;
}

static void add_line(void *context, const struct managed_code *code)
{
	struct listing *listing = context;

	if (!code->name) {
		listing->unnamed += !code->funclet;
		return;
	}
	listing->methods += !code->funclet;
	fprintf(listing->out, "%" PRIx64 " %" PRIx64 " ", code->start, code->size);
	text__print(listing->out, code->name);
	fputc('\n', listing->out);
}

static bool write_map(struct managed_names *names, const struct options *options,
		      const struct place *place)
{
	const char *path = place->path;
	struct listing listing = { 0 };
	struct output output;
	int err;

	if (!output__open(&output, path, options->force || is_earlier_map(path)) ||
	    !(listing.out = output__stream(&output)))
		return false;
	fputs(PERF_MAP_SIGNATURE, listing.out);
	err = managed_names__each(names, add_line, &listing);
	if (err) {
		log__error("'%s' is %s: process %d %s.", place->shown,
			   output.draft ? "left as it was" : "incomplete", options->pid,
			   err == -ETIME ? "took over a minute to read"
					 : "ended while it was read");
		if (output.draft)
			output__discard(&output);
		else
			output__commit(&output);
		return false;
	}
	if (!output__commit(&output))
		return false;
	log__info("wrote %s methods to %s.", units__count(listing.methods).text, place->shown);
	if (listing.unnamed)
		log__warn("left out %s that have no name, such as those made with an "
			  "AssemblyBuilder.",
			  units__count(listing.unnamed).text);
	return true;
}

static bool mark_recording(const struct options *options)
{
	int fd = open(options->perf_data, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	int count = fd < 0 ? -errno : perf_data__mark_managed(fd, options->pid);
	const char *problem = count < 0 ? strerror(-count) : NULL;

	close_fd(&fd);
	if (count == -EINVAL)
		problem = "it is not a finished recording from 'perf record'";
	else if (count == -ENOTSUP)
		problem = "it is compressed, piped or a processor trace. Use a plain 'perf record'";
	else if (!count)
		problem = "it has no managed code of this process. Check the PID";
	if (problem)
		log__error("cannot edit '%s': %s.", options->perf_data, problem);
	else
		log__info("'%s' is ready for perf report.", options->perf_data);
	return !problem;
}

static bool make_map(struct managed_names *names, const struct options *options,
		     const struct place *place)
{
	if (!output__is_stream(place->path) && has_open(options->pid, place->path)) {
		log__error("process %d is writing '%s' itself, so it stays as it is. For a map of "
			   "clrbpf's, name another file with -o.",
			   options->pid, place->shown);
		return false;
	}
	if (!write_map(names, options, place))
		return false;
	if (options->perf_data)
		return mark_recording(options);
	if (!options->output)
		log__info(
			"for perf, record first, then run this again with --perf-data perf.data.");
	return true;
}

static int run(int argc, char **argv)
{
	struct dotnet_process process;
	struct managed_names *names;
	struct options options = { 0 };
	struct place place;
	bool done;

	command__parse(&perfmap_argp, argc, argv, &options);
	place = choose_place(&options);
	names = open_names(&process, options.pid);
	done = names && make_map(names, &options, &place);
	close_fd(&place.folder_fd);
	free(place.path);
	free(place.shown);
	managed_names__free(names);
	dotnet_process__close(&process);
	return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command perfmap_command = {
	.name = "perfmap",
	.summary = "Write a perf map, so that perf and bpftrace see managed names",
	.argp = &perfmap_argp,
	.run = run,
};
