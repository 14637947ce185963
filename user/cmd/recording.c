#include "user/cmd/recording.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "user/cmd/session.h"

enum {
	KEY_FROM = 0x1200,
	KEY_TO,
	KEY_RECORD,
};

static const struct argp_option replay_flags[] = {
	{ .doc = "Reading a recording, which needs no root:", .group = 12 },
	{ "input", 'i', "FILE", 0, "Replay FILE; - is stdin" },
	{ "from", KEY_FROM, "TIME", 0,
	  "Start here: 30s after its start, -30s before its end, 09:30:05 or "
	  "2026-01-31T09:30:05Z" },
	{ "to", KEY_TO, "TIME", 0, "End here" },
	{ 0 },
};

static void parse_moment(struct argp_state *state, const char *name, const char *text,
			 struct moment *moment)
{
	int err;

	if (moment->kind)
		option__refuse(state, name, text, "it is given twice, and there is only one range");
	err = moment__parse(moment, text);
	if (err == -EDOM)
		option__refuse(state, name, text, "that month has no such day");
	if (err)
		option__refuse(state, name, text,
			       "expected 30s, -30s (before the end), 09:30:05 or "
			       "2026-01-31T09:30:05Z");
}

static error_t parse_replay(int key, char *text, struct argp_state *state)
{
	struct replay_options *replay = state->input;

	switch (key) {
	case 'i':
		if (replay->path)
			option__refuse(state, "-i", text, "only one recording is expected here");
		replay->path = text;
		return 0;
	case KEY_FROM:
		parse_moment(state, "--from", text, &replay->from);
		return 0;
	case KEY_TO:
		parse_moment(state, "--to", text, &replay->to);
		return 0;
	case ARGP_KEY_SUCCESS:
		if (!replay->path && (replay->from.kind || replay->to.kind))
			argp_error(state,
				   "--from and --to choose a part of a recording: add -i FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp replay_argp = { replay_flags, parse_replay };

static const struct argp_option keep_flags[] = {
	{ "record", KEY_RECORD, "FILE", 0, "Also keep what is traced in FILE, to replay with -i",
	  11 },
	{ 0 },
};

static error_t parse_keep(int key, char *text, struct argp_state *state)
{
	struct stat info;

	if (key != KEY_RECORD)
		return ARGP_ERR_UNKNOWN;
	if (text__equal(text, "-") || text__equal(text, "/dev/stdout"))
		option__refuse(state, "--record", text,
			       "stdout is taken; use 'clrbpf record -o -'");
	if (!output__is_stream(text) && lstat(text, &info) == 0)
		option__refuse(state, "--record", text,
			       "it exists; remove it or choose another name");
	((struct recorder_options *)state->input)->path = text;
	return 0;
}

const struct argp keep_argp = { keep_flags, parse_keep };

/* A source whose events go to a recorder as well as to the view. */
struct tee {
	struct source source;
	struct source_ops ops;
	struct source *inner;
	struct event_sink view;
	const struct recorder_options *options;
	struct recorder *recorder; /* NULL once it is closed */
	bool failed;
};

static struct tee *tee_of(const struct source *source)
{
	return container_of(source, struct tee, source);
}

static void tee__handle(void *context, const struct event *event)
{
	struct tee *tee = context;

	if (tee->recorder) {
		struct event_sink sink = recorder__sink(tee->recorder);

		event_sink__send(&sink, event);
	}
	if (tee->view.handle)
		event_sink__send(&tee->view, event);
}

static int64_t tee__now(const struct source *source)
{
	return tee_of(source)->inner->ops->now(tee_of(source)->inner);
}

static void close_recorder(struct tee *tee)
{
	const char *path = tee->options->path;
	struct recorder_totals totals;
	enum recorder_state state = recorder__close(tee->recorder, tee__now(&tee->source), &totals);

	tee->recorder = NULL;
	tee->failed = state == RECORDER_FAILED;
	if (state == RECORDER_FULL)
		log__warn("the recording ends here: it has reached --max-size.");
	if (!tee->failed)
		log__info("recorded %s events (%s)%s%s", units__count(totals.events).text,
			  units__bytes(totals.bytes).text, output__is_stream(path) ? "" : " in ",
			  output__is_stream(path) ? "" : path);
}

static int tee__poll(struct source *source, int timeout_ms)
{
	struct tee *tee = tee_of(source);
	int state = tee->inner->ops->poll(tee->inner, timeout_ms);

	source->exit_status = tee->failed ? STATUS_FAILED : tee->inner->exit_status;
	if (!tee->recorder || recorder__tick(tee->recorder, tee__now(source)) == RECORDER_OPEN)
		return state;
	/* A view goes on without its recording; with no view, nothing is left to do. */
	if (!tee->view.handle)
		return state < 0 ? state : SOURCE_ENDED;
	close_recorder(tee);
	return state;
}

static void tee__finish(struct source *source)
{
	struct tee *tee = tee_of(source);

	tee->inner->ops->finish(tee->inner);
	if (tee->recorder)
		close_recorder(tee);
	source->exit_status = tee->failed ? STATUS_FAILED : tee->inner->exit_status;
}

static void tee__focus(struct source *source, const struct process *process, struct interest extra)
{
	tee_of(source)->inner->ops->focus(tee_of(source)->inner, process, extra);
}

static void tee__free(struct source *source)
{
	struct tee *tee = tee_of(source);

	if (tee->recorder)
		close_recorder(tee);
	if (tee->inner)
		tee->inner->ops->free(tee->inner);
	free(tee);
}

static struct source *open_plain(struct session_options *options, struct event_sink sink)
{
	struct replay_options *replay = &options->replay;

	if (!replay->path)
		return capture__open(&options->capture, sink);
	replay->selector = &options->selector;
	replay->interest = options->capture.interest;
	replay->later_subjects = options->capture.later_subjects;
	replay->lines = options->capture.lines;
	replay->no_messages = options->capture.no_messages;
	replay->exception_type = options->capture.exception_type;
	return replay__open(replay, sink);
}

struct source *recording__open_source(struct session_options *options, struct event_sink sink)
{
	struct tee *tee;

	if (!options->record.path)
		return open_plain(options, sink);
	if (!output__check(options->record.path, options->record.force))
		return NULL;

	/* The source first: if it cannot open, no file is made and none is replaced. */
	tee = xcalloc(1, sizeof(*tee));
	*tee = (struct tee){ .view = sink, .options = &options->record };
	tee->inner = open_plain(options, (struct event_sink){ tee__handle, tee });
	tee->recorder = tee->inner ? recorder__create(&options->record) : NULL;
	if (!tee->recorder) {
		tee__free(&tee->source);
		return NULL;
	}
	tee->ops = (struct source_ops){ tee__poll, tee__now, tee__finish, tee__free,
					tee->inner->ops->focus ? tee__focus : NULL };
	tee->source = (struct source){ &tee->ops, tee->inner->fd };
	return &tee->source;
}
