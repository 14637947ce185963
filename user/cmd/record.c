#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "user/cmd/advice.h"
#include "user/cmd/named_interest.h"
#include "user/cmd/session.h"
#include "user/export/format.h"

#define OPTIONAL_SUBJECTS                                                                          \
	(SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_CPU | SUBJECT_PAUSES)
#define WITH_NAMES                                                                                 \
	"alloc, heap, unmanaged, awaits, requests, peers, routes, "                                \
	"off-cpu, threads, pauses, exceptions, gc-stacks, jit-stacks or all"
#define WITHOUT_NAMES "jit, exceptions, locks, cpu or pauses"
#define HEAP_INTERVAL_NS (10 * NS_PER_SEC)
#define HEAP_ROWS 2000
#define CHAINS_INTERVAL_NS (5 * NS_PER_SEC)

enum {
	KEY_WITH = 0x100,
	KEY_WITHOUT,
	KEY_MAX_SIZE,
	KEY_FORCE,
	KEY_HEAP_EVERY,
};

struct record {
	struct session_options session;
	struct interest with, without;
	char path[64]; /* when it is not the one that was typed */
};

static const struct interest usual = {
	SUBJECT_GC | SUBJECT_USAGE | OPTIONAL_SUBJECTS,
	SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_INDUCED_GC,
};

static const struct named_interest costly_parts[] = {
	{ "alloc", { SUBJECT_ALLOC, SUBJECT_ALLOC } },
	{ "heap", { SUBJECT_HEAP } },
	{ "unmanaged", { SUBJECT_UNMANAGED, SUBJECT_UNMANAGED } },
	{ "awaits", { SUBJECT_AWAITS } },
	{ "requests", { SUBJECT_REQUESTS | SUBJECT_REQUEST_SAMPLES } },
	{ "peers", { SUBJECT_PEERS } },
	{ "routes", { SUBJECT_ROUTES | SUBJECT_ENDPOINTS } },
	{ "off-cpu", { SUBJECT_OFF_CPU } },
	{ "threads", { SUBJECT_THREADS } },
	{ "pauses", { SUBJECT_PAUSES } },
	{ "exceptions", { SUBJECT_EXCEPTIONS } },
	{ "gc-stacks", { SUBJECT_GC, SUBJECT_GC } },
	{ "jit-stacks", { SUBJECT_JIT, SUBJECT_JIT } },
	{ NULL },
};

static const struct named_interest optional_parts[] = {
	{ "jit", { SUBJECT_JIT, SUBJECT_JIT } },
	{ "exceptions", { SUBJECT_EXCEPTIONS, SUBJECT_EXCEPTIONS } },
	{ "locks", { SUBJECT_LOCKS, SUBJECT_LOCKS } },
	{ "cpu", { SUBJECT_CPU } },
	{ "pauses", { SUBJECT_PAUSES } },
	{ NULL },
};

static const struct argp_option flags[] = {
	{ "output", 'o', "FILE", 0,
	  "Write to FILE (default clrbpf-DATE-TIME.clrbpf); - is stdout, at the end" },
	{ "force", KEY_FORCE, NULL, 0, "Replace FILE if it exists" },
	{ "max-size", KEY_MAX_SIZE, "SIZE", 0,
	  "Stop before the file passes this size, as in 100MB" },
	{ "with", KEY_WITH, "LIST", 0, "Add what costs more: " WITH_NAMES },
	{ "without", KEY_WITHOUT, "LIST", 0, "Leave out " WITHOUT_NAMES },
	{ "heap-every", KEY_HEAP_EVERY, "DURATION", 0,
	  "Look at each heap this often, or less if looks are slow (--with heap: 10s)" },
	{ "frequency", 'F', "HZ", 0, "CPU samples a second (default 99)" },
	{ 0 },
};

static void settle(struct argp_state *state, struct record *record)
{
	struct capture_options *capture = &record->session.capture;
	time_t now = time(NULL);

	/* These two are recorded anyway, and --with only asks for them in full. */
	capture->samples_throw_storms = !(record->with.subjects & SUBJECT_EXCEPTIONS);
	capture->estimates_pauses = !(record->with.subjects & SUBJECT_PAUSES);
	record->with.subjects &= ~(SUBJECT_EXCEPTIONS | SUBJECT_PAUSES);
	if (record->with.subjects & record->without.subjects)
		argp_error(state, "--with needs something that --without leaves out");
	capture->interest = record->with;
	if (record->session.replay.path) {
		capture->later_subjects = ~record->without.subjects;
	} else {
		capture->interest.subjects |= usual.subjects & ~record->without.subjects;
		capture->interest.stacks |= usual.stacks & ~record->without.stacks;
	}
	if (record->session.record.path)
		return;
	strftime(record->path, sizeof(record->path), "clrbpf-%Y%m%d-%H%M%S.clrbpf",
		 localtime(&now));
	record->session.record.path = record->path;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
	struct record *record = state->input;
	struct recorder_options *output = &record->session.record;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &record->session;
		return 0;
	case 'o':
		if (!*text)
			option__refuse(state, "-o", text, "expected a file name, or - for stdout");
		if (text__equal(text, "-") && isatty(STDOUT_FILENO))
			option__refuse(state, "-o", text,
				       "a recording is binary: redirect stdout, and give kubectl "
				       "or ssh no -t");
		if (advice__for_format(NULL, text) || profile_format__for_path(text))
			log__warn("a recording is in clrbpf's own format, whatever its name. "
				  "'clrbpf export' converts it.");
		output->path = text;
		return 0;
	case KEY_FORCE:
		output->force = true;
		return 0;
	case KEY_MAX_SIZE:
		output->max_bytes = option__bytes(state, "--max-size", text);
		if (output->max_bytes < RECORDER_SMALLEST_LIMIT)
			option__refuse(state, "--max-size", text,
				       "the least is 256K, and a bare number is bytes");
		return 0;
	case KEY_WITH:
		if (!interest__add_named(&record->with, costly_parts, text))
			option__refuse(state, "--with", text,
				       "expected " WITH_NAMES "; the rest is recorded anyway");
		return 0;
	case KEY_WITHOUT:
		if (!interest__add_named(&record->without, optional_parts, text))
			option__refuse(state, "--without", text, "expected " WITHOUT_NAMES);
		return 0;
	case KEY_HEAP_EVERY:
		record->with.subjects |= SUBJECT_HEAP;
		record->session.capture.heap.interval_ns =
			option__duration(state, "--heap-every", text, NS_PER_SEC);
		if (record->session.capture.heap.interval_ns < NS_PER_SEC)
			option__refuse(state, "--heap-every", text, "the least is 1s");
		return 0;
	case 'F':
		record->session.capture.sample_hz = (int)option__int(state, "-F", text, 1, 999);
		return 0;
	case ARGP_KEY_END:
		settle(state, record);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	flags,
	parse,
	"[-- COMMAND...]",
	"Keep GCs, compiles, exceptions, lock waits, CPU samples, exits and each second's counters "
	"in one SQLite file. Every view reads it with -i, on any machine and without root. With "
	"-i, "
	"copy a part of another recording."
	"\vExamples:\n"
	"  sudo clrbpf record -d 60 -o incident.clrbpf\n"
	"  sudo clrbpf record --pod 'shop/*' --with alloc,off-cpu --max-size 200MB\n"
	"  ssh web1 sudo clrbpf record -d 30 -o - > web1.clrbpf\n"
	"  clrbpf record -i all.clrbpf --name shop --no-messages -o shop.clrbpf",
	(const struct argp_child[]){ { &session_argp }, { 0 } },
};

/* What a command after "--" prints must not end up inside the recording. */
static void reserve_stdout(struct record *record)
{
	int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return;
	snprintf(record->path, sizeof(record->path), "/dev/fd/%d", fd);
	record->session.record.path = record->path;
}

static int run(int argc, char **argv)
{
	struct record record = {
		.session.capture.heap = { HEAP_INTERVAL_NS, .is_paced = true,
					  .row_limit = HEAP_ROWS },
		.session.capture.chains = { CHAINS_INTERVAL_NS },
	};
	const char *path;
	int status;

	record.session.capture.lines.scope = LINES_IN_APP;
	command__parse(&argp, argc, argv, &record);
	path = record.session.record.path;
	if (record.session.capture.command &&
	    (text__equal(path, "-") || text__equal(path, "/dev/stdout")))
		reserve_stdout(&record);
	status = session__run(&record.session, &(struct view){ 0 });
	session_options__free(&record.session);
	return status;
}

const struct command record_command = { "record", "Keep everything in a file, to look at later",
					&argp, run };
