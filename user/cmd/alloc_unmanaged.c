#include "user/cmd/alloc_unmanaged.h"

#include "base/text.h"
#include "user/cmd/memory_table.h"
#include "user/model/event_json.h"

#define TABLES_SHOWN 10

struct account {
	const struct process *process;
	int64_t latest;
	int64_t churn_bytes;
	bool is_blind; /* so no bytes does not mean no growth */
	struct memory_event first, last;
	int64_t first_split_time, last_split_time; /* 0 before the first */
};

struct unmanaged_run {
	const struct session_options *session;
	struct profile *profile;
	VEC(struct account) accounts;
	bool has_started;
};

static struct account *account_of(struct unmanaged_run *run, const struct process *process)
{
	for (size_t i = run->accounts.count; i--;)
		if (run->accounts.items[i].process->id == process->id)
			return &run->accounts.items[i];
	vec__push(&run->accounts, (struct account){ process__ref(process) });
	return &run->accounts.items[run->accounts.count - 1];
}

static void add_split(struct account *account, const struct event *event)
{
	if (!account->first_split_time) {
		account->first = event->memory;
		account->first_split_time = event->time;
	}
	account->last = event->memory;
	account->last_split_time = event->time;
}

static void handle(void *context, const struct event *event)
{
	struct unmanaged_run *run = context;
	struct account *account;

	run->has_started = true;
	profile__handle(run->profile, event);
	if (run->session->json && (event->kind == EVENT_UNMANAGED || event->kind == EVENT_MEMORY ||
				   event->kind == EVENT_LOST || event->kind == EVENT_EXIT))
		event_json__print(stdout, event);
	if (!event->process)
		return;

	account = account_of(run, event->process);
	account->latest = MAX(account->latest, event->time);
	if (event->kind == EVENT_MEMORY)
		add_split(account, event);
	else if (event->kind == EVENT_UNMANAGED)
		total__add(&account->churn_bytes, event->unmanaged.churn_bytes);
	else if (event->kind == EVENT_LOST && text__equal(event->lost.what, "unmanaged"))
		account->is_blind |= event->lost.count < 0 && event->lost.duration_ns < 0;
}

static void print_summary(const struct account *account, const profile_rows *rows)
{
	struct json json = { .out = stdout };
	int64_t growth = 0;

	vec_for_each(row, rows)
		if (row->process && row->process->id == account->process->id)
			total__add(&growth, row->weight);
	event_json__begin(&json, "summary", account->latest, account->process);
	event_json__count(&json, "growth_bytes", account->is_blind && !growth ? UNKNOWN : growth);
	event_json__count(&json, "churn_bytes",
			  account->is_blind && !account->churn_bytes ? UNKNOWN
								     : account->churn_bytes);
	json__end_line(&json);
}

static int64_t change_of(const struct account *account)
{
	return MAX(account->last.rss_bytes, 0) - MAX(account->first.rss_bytes, 0);
}

static int most_growth_first(const void *left, const void *right)
{
	return COMPARE(change_of(right), change_of(left));
}

static void print_splits(struct unmanaged_run *run, FILE *out)
{
	char label[PROFILE_LABEL_SIZE];
	size_t count = 0;

	vec__sort(&run->accounts, most_growth_first);
	vec_for_each(account, &run->accounts) {
		int64_t ns = account->last_split_time - account->first_split_time;

		if (!account->first_split_time || count++ >= TABLES_SHOWN)
			continue;
		fputs("\nMemory of ", out);
		text__print(out, profile__process_label(label, account->process));
		fprintf(out, " at %s", units__time_of_day(account->last_split_time).text);
		if (ns > 0)
			fprintf(out, ", and its change in %s", units__duration(ns).text);
		fputs("\n\n", out);
		memory_table__print(out, &account->last, ns > 0 ? &account->first : NULL);
	}
	if (count > TABLES_SHOWN)
		fprintf(out, "\n(%zu more processes; --json has them all)\n", count - TABLES_SHOWN);
}

int alloc_unmanaged__run(struct session_options *session, struct destination *destination,
			 const struct profile_format *format, bool plumbing)
{
	struct unmanaged_run run = { session, profile__new((struct profile_options){
						      PROFILE_UNMANAGED, .plumbing = plumbing,
						      .lines = session->capture.lines.scope ==
							       LINES_EVERYWHERE }) };
	bool is_stdout_taken = destination__is_stdout(destination) && format != &profile_formats[0];
	profile_rows rows;
	int status;

	session->capture.interest = (struct interest){ SUBJECT_UNMANAGED, SUBJECT_UNMANAGED };
	status = session__run(session, &(struct view){ handle, NULL, &run });
	destination->is_partial = session__replay_failed(session, status);
	if (run.has_started && (!session->json || destination->path) &&
	    !destination__write_profile(destination, format, run.profile))
		status = STATUS_FAILED;
	if (!session->json)
		print_splits(&run, is_stdout_taken ? stderr : stdout);

	rows = profile__rows(run.profile);
	vec_for_each(account, &run.accounts) {
		if (session->json)
			print_summary(account, &rows);
		process__unref(account->process);
	}
	vec__free(&rows);
	vec__free(&run.accounts);
	profile__free(run.profile);
	return status;
}
