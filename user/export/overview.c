#include "user/export/overview.h"

#include "base/units.h"
#include "user/model/event_json.h"
#include "user/model/source.h"

void overview__handle(struct overview *overview, const struct event *event)
{
	int64_t end = event->time;

	if (event->kind == EVENT_HOST && !overview->host) {
		overview->host = event__clone(event);
		overview->start = event->time;
	}
	if (event->kind == EVENT_LOST)
		losses__add(&overview->losses, event->process, &event->lost);
	if (event->kind == EVENT_COUNTERS)
		total__add(&end, event->counters.interval_ns);
	overview->end = MAX(overview->end, end);
}

void overview__free(struct overview *overview)
{
	if (overview->host)
		event__free(overview->host);
	losses__free(&overview->losses);
}

bool overview__has(const struct overview *overview, uint32_t subject)
{
	return overview->host && (overview->host->host.subjects & subject);
}

void overview__write(const struct overview *overview, const char *title, struct json *json,
		     const char *key)
{
	struct event nothing = event__make(EVENT_HOST, 0, NULL);

	json__begin_object(json, key);
	json__string(json, "title", title);
	json__string(json, "start", units__rfc3339(overview->start).text);
	json__int(json, "duration", overview->end - overview->start);
	schema_for_each(field, event__schema(EVENT_HOST))
		event_json__field(json, field, overview->host ?: &nothing);
	json__begin_array(json, "recorded");
	for (size_t bit = 0; subject_names[bit]; bit++)
		if (overview__has(overview, 1U << bit))
			json__string(json, NULL, subject_names[bit]);
	json__end_array(json);
	json__begin_array(json, "losses");
	vec_for_each(loss, &overview->losses.all) {
		char *text = loss__describe(loss);

		json__string(json, NULL, text);
		free(text);
	}
	json__end_array(json);
	json__end_object(json);
}
