#include "user/serve/flight.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "user/analyze/triage.h"
#include "user/serve/control.h"
#include "user/serve/cooldown.h"
#include "user/serve/exposition.h"

/* Counters come once a second, so a snapshot waits this long to hold all that came before it. */
#define SNAPSHOT_DELAY_NS (1300 * NS_PER_MS)
#define CALLER_LIMIT 16
#define LAST_SAVE_MS 30000

/* A recording that is due or being written. All zeroes is none. */
struct incident {
	const char *condition;
	char *app;
	int64_t time, due;
	VEC(int) callers; /* each `snapshot` that waits for it */
};

struct flight {
	const struct flight_options *options;
	struct save_folder folder;
	int control_fd;
	struct window *recent;
	struct day *day;
	int64_t start, now;
	int64_t judged; /* when findings were last looked for */

	struct cooldown *cooldowns;
	struct incident triggered, requested, saving;
	struct saver saver;
	int64_t saved, failed, held_back;
	int64_t heap_looks;
};

struct flight *flight__open(const struct flight_options *options, char **problem)
{
	struct flight *flight = xcalloc(1, sizeof(*flight));

	flight->options = options;
	flight->control_fd = -1;
	/* Later triggers can double the wait before a save, so the window allows for that. */
	flight->recent =
		window__new(options->before_ns + 2 * options->after_ns, options->memory_bytes / 2);
	flight->day = day__new(options->memory_bytes / 2);

	*problem = save_folder__open(&flight->folder, options->folder);
	if (!*problem && (flight->control_fd = control__listen(flight->folder.fd)) < 0)
		*problem = xasprintf("cannot make a socket in '%s': %s. Choose a folder with --dir",
				     options->folder, strerror(-flight->control_fd));
	if (!*problem)
		return flight;
	flight__close(flight);
	return NULL;
}

static void close_incident(struct incident *incident, const struct save_outcome *outcome)
{
	vec_for_each(caller, &incident->callers)
		control__answer(*caller, outcome);
	vec__free(&incident->callers);
	free(incident->app);
	*incident = (struct incident){ 0 };
}

void flight__close(struct flight *flight)
{
	static const struct save_outcome stopped = { .text = "serve has stopped." };

	if (!flight)
		return;
	close_incident(&flight->triggered, &stopped);
	close_incident(&flight->requested, &stopped);
	close_incident(&flight->saving, &stopped);
	control__stop_listening(&flight->control_fd, flight->folder.fd);
	save_folder__close(&flight->folder);
	cooldown__free(&flight->cooldowns);
	window__free(flight->recent);
	day__free(flight->day);
	free(flight);
}

const char *flight__folder(const struct flight *flight)
{
	return flight->folder.path;
}

static void fire(struct flight *flight, const char *condition, const struct process *process)
{
	const struct flight_options *options = flight->options;
	struct incident *incident = &flight->triggered;

	if (!condition || !process)
		return;
	if (!cooldown__admit(&flight->cooldowns, condition, process->name, flight->now,
			     MAX(options->cooldown_ns, NS_PER_SEC))) {
		flight->held_back++;
		return;
	}
	log__info("'%s' fired for %s (%" PRId64 ")", condition, process->name, process->pid);
	if (!incident->condition)
		*incident = (struct incident){ condition, xstrdup(process->name), flight->now };
	incident->due = MIN(flight->now, incident->time + options->after_ns) + options->after_ns;
}

void flight__handle(struct flight *flight, const struct event *event)
{
	if (event->kind == EVENT_HOST)
		flight->start = flight->judged = event->time;
	flight->now = MAX(flight->now, event__end(event));
	flight->heap_looks += event->kind == EVENT_HEAP;
	window__add(flight->recent, event);
	day__add(flight->day, event);
	fire(flight, trigger__match_event(&flight->options->trigger, event), event->process);
}

/* The stretches overlap, so that a problem is seen whole wherever it begins. */
static void look_for_findings(struct flight *flight)
{
	struct triage *triage = triage__new(NULL);
	struct event_sink sink = triage__sink(triage);
	struct verdict verdict = { 0 };

	window__replay_last(flight->recent, 2 * TRIAGE_STRETCH_NS, &sink);
	triage__conclude(triage, &verdict);
	vec_for_each(finding, &verdict.findings)
		fire(flight, trigger__match_finding(&flight->options->trigger, finding->kind),
		     finding->process);
	verdict__free(&verdict);
	triage__free(triage);
	flight->judged = flight->now;
}

static void take_callers(struct flight *flight)
{
	struct incident *incident = &flight->requested;
	int fd;

	while (incident->callers.count < CALLER_LIMIT &&
	       (fd = control__accept(flight->control_fd)) >= 0) {
		if (!incident->condition)
			*incident = (struct incident){ "snapshot", .time = flight->now };
		incident->due = flight->now + SNAPSHOT_DELAY_NS;
		vec__push(&incident->callers, fd);
	}
}

static void conclude(struct flight *flight, const struct save_outcome *outcome)
{
	if (outcome->saved)
		log__info("saved %s/%s", flight->folder.path, outcome->text);
	else
		log__warn("no recording was saved in %s: %s", flight->folder.path, outcome->text);
	*(outcome->saved ? &flight->saved : &flight->failed) += 1;
	close_incident(&flight->saving, outcome);
}

static void collect(struct flight *flight, int timeout_ms)
{
	struct save_outcome outcome;

	if (flight->saver.child && saver__collect(&flight->saver, timeout_ms, &outcome))
		conclude(flight, &outcome);
}

/* One at a time: the other waits its turn. */
static void save_if_due(struct flight *flight, struct incident *incident, int64_t by)
{
	struct save_request request = {
		&flight->folder, flight->options->disk_bytes,
		flight->recent,	 flight->day,
		flight->start,	 flight->now,
		incident->time,	 incident->condition,
		incident->app,
	};
	struct save_outcome failure = { 0 };
	int err;

	if (!incident->condition || incident->due > by || flight->saver.child)
		return;
	flight->saving = *incident;
	*incident = (struct incident){ 0 };
	err = saver__start(&flight->saver, &request);
	if (!err)
		return;
	snprintf(failure.text, sizeof(failure.text), "cannot start a process to write it: %s.",
		 strerror(-err));
	conclude(flight, &failure);
}

void flight__tick(struct flight *flight, int64_t now)
{
	flight->now = MAX(flight->now, now);
	window__advance(flight->recent, now);
	if (flight->now - flight->judged >= TRIAGE_STRETCH_NS &&
	    trigger__wants_findings(&flight->options->trigger))
		look_for_findings(flight);

	take_callers(flight);
	collect(flight, 0);
	save_if_due(flight, &flight->triggered, flight->now);
	save_if_due(flight, &flight->requested, flight->now);
}

void flight__finish(struct flight *flight, int64_t now)
{
	flight->now = MAX(flight->now, now);
	if (flight->start && trigger__wants_findings(&flight->options->trigger))
		look_for_findings(flight);

	collect(flight, LAST_SAVE_MS);
	save_if_due(flight, &flight->triggered, INT64_MAX);
	collect(flight, LAST_SAVE_MS);
	save_if_due(flight, &flight->requested, INT64_MAX);
	collect(flight, LAST_SAVE_MS);
}

void flight__write_metrics(const struct flight *flight, FILE *out)
{
	static const struct family recordings = { "clrbpf_recordings_total", METRIC_COUNTER,
						  "Saves of the flight recorder, by result." };
	static const struct family held_back = { "clrbpf_triggers_held_back_total", METRIC_COUNTER,
						 "Triggers that fired during their cool-down." };
	static const struct family memory = { "clrbpf_flight_recorder_bytes", METRIC_GAUGE,
					      "Memory that the flight recorder holds." };
	static const struct family heap_looks = { "clrbpf_heap_looks_total", METRIC_COUNTER,
						  "Looks at heaps that --heap-every has taken." };

	family__write_header(&recordings, out);
	family__write(&recordings, out, "result=\"saved\"", NULL, flight->saved);
	family__write(&recordings, out, "result=\"failed\"", NULL, flight->failed);
	family__write_single(&held_back, out, flight->held_back);
	family__write_single(&heap_looks, out, flight->heap_looks);
	family__write_single(&memory, out,
			     (int64_t)(window__bytes(flight->recent) + day__bytes(flight->day)));
}
