#include "user/cmd/chain_view.h"

#include "base/clock.h"
#include "base/log.h"
#include "user/analyze/profile.h"
#include "user/cmd/chain_text.h"
#include "user/model/event_json.h"

#define DEFAULT_GROUPS 20

enum {
	KEY_FULL = 0x180,
	KEY_TOP,
	KEY_TIMEOUT,
};

static const struct argp_option flags[] = {
	{ "full", KEY_FULL, NULL, 0,
	  "Show every frame, where those of libraries are otherwise folded" },
	{ "top", KEY_TOP, "N", 0, "Groups to show for each process (default 20)" },
	{ "timeout", KEY_TIMEOUT, "DURATION", 0, "Cut a look short after this long" },
	{ 0 },
};

static error_t parse(int key, char *text, struct argp_state *state)
{
	struct chain_view *view = state->input;
	struct capture_options *capture = &view->session.capture;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &view->session;
		view->session.capture.lines.scope = LINES_IN_APP;
		return 0;
	case KEY_FULL:
		view->with_all_frames = true;
		return 0;
	case KEY_TOP:
		view->top = option__int(state, "--top", text, 1, 100000);
		return 0;
	case KEY_TIMEOUT:
		capture->heap.timeout_ns = option__duration(state, "--timeout", text, NS_PER_SEC);
		if (!capture->heap.timeout_ns)
			option__refuse(state, "--timeout", text, "expected a time, such as 2m");
		return 0;
	case ARGP_KEY_END:
		capture->interest.subjects |= view->looks.subject;
		view->looks.are_exact = view->with_all_frames || view->session.json;
		if (view->session.duration_ns || capture->command)
			capture->chains.interval_ns = NS_PER_SEC;
		else
			capture->heap.shows_progress = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp chain_view_argp = {
	flags,
	parse,
	.children = (const struct argp_child[]){ { &json_argp }, { &session_argp }, { 0 } },
};

static void show(struct chain_view *view, const struct chain_look *look)
{
	const struct chain_printout printout = { view->top ?: DEFAULT_GROUPS, view->with_idle,
						 view->with_all_frames };

	if (!view->session.json) {
		fputs(view->shown ? "\n" : "", stdout);
		chain_text__print(stdout, look, &printout);
	} else if (view->looks.subject == SUBJECT_AWAITS) {
		vec_for_each(group, &look->groups)
			if (!group->is_idle || view->with_idle)
				event_json__print(stdout, group->first);
	} else {
		vec_for_each(part, &look->parts)
			event_json__print(stdout, *part);
	}
	if (view->session.json)
		event_json__print(stdout, look->summary);
	view->shown++;
}

static void stop_awaiting(struct chain_view *view, const struct process *process)
{
	vec_for_each(awaited, &view->awaited) {
		if (*awaited == process) {
			process__unref(process);
			*awaited = view->awaited.items[--view->awaited.count];
			return;
		}
	}
}

static bool is_awaited(const struct chain_view *view, const struct process *process)
{
	vec_for_each(awaited, &view->awaited)
		if (*awaited == process)
			return true;
	return false;
}

static void report_loss(const struct chain_view *view, const struct event *event)
{
	char label[PROFILE_LABEL_SIZE];

	if (view->session.json)
		event_json__print(stdout, event);
	log__warn("lost %s%s%s: %s", event->lost.what ?: "events", event->process ? " of " : "",
		  event->process ? profile__process_label(label, event->process) : "",
		  event->lost.reason ?: "");
}

void chain_view__handle(void *context, const struct event *event)
{
	struct chain_view *view = context;
	const struct chain_look *completed = chain_looks__add(&view->looks, event);
	const struct chain_look *look =
		event->kind == EVENT_LOST ? chain_looks__find(&view->looks, event->process) : NULL;

	view->processes += event->kind == EVENT_PROCESS;
	if (event->kind == EVENT_PROCESS && !view->has_polled && !is_awaited(view, event->process))
		vec__push(&view->awaited, process__ref(event->process));
	if (event->kind == EVENT_LOST)
		report_loss(view, event);
	if (completed || event->kind == EVENT_EXIT || (look && look->failure))
		stop_awaiting(view, event->process);
	if (completed && view->shows_each)
		show(view, completed);
}

/* One look ends the run, once the processes that were there at the start have had theirs. */
bool chain_view__tick(void *context, struct source *source UNUSED)
{
	struct chain_view *view = context;

	view->has_polled = true;
	return view->session.replay.path || view->session.capture.chains.interval_ns ||
	       view->awaited.count;
}

/* Requests are listed for processes that have any, unless that would leave none. */
static void show_last(struct chain_view *view)
{
	bool hides_empty = false;

	vec_for_each(look, &view->looks.all)
		hides_empty |= view->looks.subject == SUBJECT_REQUESTS && look->parts.count &&
			       !view->session.json &&
			       !selector__uses(&view->session.selector, SELECT_PID);
	vec_for_each(look, &view->looks.all)
		if (look->summary && (look->parts.count || !hides_empty))
			show(view, look);
}

static bool has_failed(const struct chain_view *view)
{
	vec_for_each(look, &view->looks.all)
		if (!look->summary &&
		    (!view->shown || selector__uses(&view->session.selector, SELECT_PID)))
			return true;
	return false;
}

int chain_view__end(struct chain_view *view, int status)
{
	if (!view->shows_each)
		show_last(view);
	if (status == STATUS_DONE && has_failed(view))
		status = STATUS_FAILED;
	else if (status == STATUS_DONE && !view->processes && !view->session.replay.path)
		log__warn("no .NET process matches");
	else if (status == STATUS_DONE && !view->shown)
		log__warn("there is no look to show");
	vec_for_each(process, &view->awaited)
		process__unref(*process);
	vec__free(&view->awaited);
	chain_looks__free(&view->looks);
	session_options__free(&view->session);
	return status;
}
