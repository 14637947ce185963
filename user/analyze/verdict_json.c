/* Findings and the verdict, for scripts. */
#include "user/analyze/triage.h"
#include "user/model/event_json.h"

static void write_amount(struct json *json, const char *name, enum measure measure, int64_t number)
{
	static const struct {
		const char *suffix;
		int decimals;
	} forms[] = {
		[MEASURE_COUNT] = { "" },
		[MEASURE_ID] = { "" },
		[MEASURE_NS] = { "_ms", 6 },
		[MEASURE_BYTES] = { "_bytes" },
		[MEASURE_PERMILLE] = { "_percent", 1 },
		[MEASURE_THREADS] = { "_percent", 1 },
	};
	char key[64];

	snprintf(key, sizeof(key), "%s%s", name, forms[measure].suffix);
	if (forms[measure].decimals)
		json__fixed(json, key, number, forms[measure].decimals);
	else
		json__int(json, key, number);
}

static void write_blame(struct json *json, const struct stack *stack)
{
	const struct frame *method = stack__app_frame(stack);

	json__string(json, "method", method ? method->name : NULL);
	event_json__location(json, "location", stack__app_location(stack));
	event_json__stack(json, "stack", stack);
}

static void write_evidence(const struct finding *finding, struct json *json)
{
	json__begin_object(json, "evidence");
	vec_for_each(evidence, &finding->evidence) {
		if (evidence->measure == MEASURE_TEXT)
			json__string(json, evidence->name, evidence->text);
		else
			write_amount(json, evidence->name, evidence->measure, evidence->number);
	}
	json__end_object(json);

	json__string(json, "ranking", finding->ranking);
	json__begin_array(json, "suspects");
	vec_for_each(suspect, &finding->suspects) {
		json__begin_object(json, NULL);
		json__string(json, "name", suspect->name);
		write_amount(json, "amount", finding->ranking_measure, suspect->amount);
		write_blame(json, suspect->stack);
		json__end_object(json);
	}
	json__end_array(json);

	json__begin_array(json, "symptoms");
	vec_for_each(symptom, &finding->symptoms) {
		json__begin_object(json, NULL);
		json__string(json, "kind", finding_kind_names[symptom->kind]);
		json__string(json, "summary", symptom->summary);
		json__end_object(json);
	}
	json__end_array(json);
}

void finding__json(const struct finding *finding, struct json *json)
{
	json__string(json, "kind", finding_kind_names[finding->kind]);
	json__string(json, "severity", severity_names[finding->severity]);
	json__string(json, "summary", finding->summary);
	write_evidence(finding, json);
	write_blame(json, finding->stack);
	json__string(json, "advice", finding->advice);
}

static void write_sentences(struct json *json, const char *key, char *const *sentences,
			    size_t count)
{
	json__begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		json__string(json, NULL, sentences[i]);
	json__end_array(json);
}

void verdict__json(const struct verdict *verdict, struct json *json)
{
	const char *otherwise = verdict->processes ? "nothing_found" : "nothing_observed";

	json__string(json, "result", verdict->findings.count ? "found" : otherwise);
	json__string(json, "trigger", verdict->trigger);
	json__int(json, "findings", (int64_t)verdict->findings.count);
	json__int(json, "processes", (int64_t)verdict->processes);
	write_amount(json, "duration", MEASURE_NS, verdict->end - verdict->start);
	json__begin_array(json, "checked");
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		if (verdict->checked[kind])
			json__string(json, NULL, finding_kind_names[kind]);
	json__end_array(json);
	write_sentences(json, "unobserved", verdict->unobserved.items, verdict->unobserved.count);
	write_sentences(json, "notes", verdict->notes.items, verdict->notes.count);
}

void verdict__print_json(const struct verdict *verdict, FILE *out)
{
	struct json json = { .out = out };

	vec_for_each(finding, &verdict->findings) {
		event_json__begin(&json, "finding", finding->time, finding->process);
		finding__json(finding, &json);
		json__end_line(&json);
	}
	event_json__begin(&json, "verdict", verdict->end, NULL);
	verdict__json(verdict, &json);
	json__end_line(&json);
}
