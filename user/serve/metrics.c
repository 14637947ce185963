#include "user/serve/metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/serve/exits.h"
#include "user/serve/series.h"

struct metrics {
	struct metrics_options options;
	uint32_t subjects;
	struct series *series;
	struct exits *exits;
	struct tally gaps, lost;
	int64_t unlisted;
	int64_t last_sweep;
};

struct metrics *metrics__new(const struct metrics_options *options)
{
	struct metrics *metrics = xcalloc(1, sizeof(*metrics));

	metrics->options = *options;
	metrics->gaps = label_counts__make();
	metrics->lost = label_counts__make();
	label_counts__add(&metrics->gaps, LABEL_OTHER, 0);
	label_counts__add(&metrics->lost, LABEL_OTHER, 0);
	return metrics;
}

static void drop(struct metrics *metrics, struct series *series)
{
	HASH_DEL(metrics->series, series);
	series__free(series);
}

void metrics__free(struct metrics *metrics)
{
	if (!metrics)
		return;
	while (metrics->series)
		drop(metrics, metrics->series);
	exits__expire(&metrics->exits, INT64_MAX, 0);
	tally__free(&metrics->gaps);
	tally__free(&metrics->lost);
	free(metrics);
}

/* An exec or a reused pid repeats a set of labels, and a duplicate fails the whole scrape. */
static void drop_same_labels(struct metrics *metrics, const struct series *heir)
{
	for (struct series *series = metrics->series; series; series = series->hh.next) {
		if (series != heir && text__equal(series->labels, heir->labels)) {
			drop(metrics, series);
			return;
		}
	}
}

/* Makes room for a running process by dropping the series of one that has exited. */
static bool make_room(struct metrics *metrics)
{
	struct series *longest_gone = NULL;

	if (HASH_COUNT(metrics->series) < metrics->options.max_processes)
		return true;
	for (struct series *series = metrics->series; series; series = series->hh.next)
		if (series->exited != UNKNOWN &&
		    (!longest_gone || series->exited < longest_gone->exited))
			longest_gone = series;
	if (longest_gone)
		drop(metrics, longest_gone);
	return longest_gone;
}

/* A process that found no room tries again with each of its EVENT_COUNTERS. */
static struct series *admit(struct metrics *metrics, const struct event *event)
{
	struct series *series;

	if (event->kind != EVENT_PROCESS && event->kind != EVENT_COUNTERS)
		return NULL;
	if (!make_room(metrics)) {
		if (event->kind == EVENT_PROCESS && !metrics->unlisted++)
			log__warn("over %" PRId64 " processes: the rest get no metrics. Raise "
				  "--max-processes, or select fewer.",
				  metrics->options.max_processes);
		return NULL;
	}
	series = series__new(event->process);
	HASH_ADD(hh, metrics->series, id, sizeof(series->id), series);
	drop_same_labels(metrics, series);
	return series;
}

static void add_to_process(struct metrics *metrics, const struct event *event)
{
	struct series *series;

	HASH_FIND(hh, metrics->series, &event->process->id, sizeof(series->id), series);
	series = series ?: admit(metrics, event);
	if (!series)
		return;
	series__add(series, event, metrics->subjects);
	if (event->kind == EVENT_PROCESS)
		drop_same_labels(metrics, series);
	if (event->kind == EVENT_EXIT)
		exits__add(&metrics->exits, series->app_labels, event);
}

void metrics__handle(struct metrics *metrics, const struct event *event)
{
	if (event->kind == EVENT_HOST) {
		metrics->subjects = MAX(event->host.subjects, 0);
	} else if (event->kind == EVENT_LOST) {
		label_counts__add(&metrics->gaps, event->lost.what, 1);
		label_counts__add(&metrics->lost, event->lost.what, event->lost.count);
	} else if (event->process) {
		add_to_process(metrics, event);
	}
}

void metrics__tick(struct metrics *metrics, int64_t now)
{
	int64_t cutoff = now - metrics->options.linger_ns;
	struct series *series, *next;

	if (now - metrics->last_sweep < NS_PER_SEC)
		return;
	metrics->last_sweep = now;

	HASH_ITER(hh, metrics->series, series, next) {
		if (series->exited == UNKNOWN)
			exits__touch(&metrics->exits, series->app_labels, now);
		else if (series->exited < cutoff)
			drop(metrics, series);
	}
	exits__expire(&metrics->exits, cutoff, metrics->options.max_processes);
}

void metrics__write(const struct metrics *metrics, FILE *out)
{
	static const struct family gaps = { "clrbpf_gaps_total", METRIC_COUNTER,
					    "Times that something was, or may have been, missed." };
	static const struct family lost = { "clrbpf_lost_events_total", METRIC_COUNTER,
					    "Events missed in those gaps, where that is known." };
	static const struct family unlisted = { "clrbpf_unlisted_processes_total", METRIC_COUNTER,
						"Processes turned away by --max-processes." };

	series__write_all(metrics->series, out);
	traffic_series__write_all(metrics->series, out);
	exits__write(metrics->exits, out);
	family__write_header(&gaps, out);
	family__write_counts(&gaps, out, NULL, "what", &metrics->gaps);
	family__write_header(&lost, out);
	family__write_counts(&lost, out, NULL, "what", &metrics->lost);
	family__write_single(&unlisted, out, metrics->unlisted);
}
