#include "user/analyze/finding.h"

#include <inttypes.h>
#include <stdarg.h>

const char *const finding_kind_names[FINDING_KIND_COUNT + 1] = {
#define FINDING(kind, name, word, meaning) #name,
#include "user/analyze/findings.def"
#undef FINDING
};
const char *const finding_kind_words[] = {
#define FINDING(kind, name, word, meaning) word,
#include "user/analyze/findings.def"
#undef FINDING
};
const char *const finding_kind_meanings[] = {
#define FINDING(kind, name, word, meaning) meaning,
#include "user/analyze/findings.def"
#undef FINDING
};
const char *const severity_names[] = { "warning", "critical", NULL };

/* Adds to the summary. */
void finding__say(struct finding *finding, const char *format, ...)
{
	char *before = finding->summary;
	char more[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(more, sizeof(more), format, args);
	va_end(args);
	finding->summary = xasprintf("%s%s", before ?: "", more);
	free(before);
}

void finding__number(struct finding *finding, const char *name, enum measure measure,
		     int64_t number)
{
	if (number >= 0)
		vec__push(&finding->evidence, (struct evidence){ name, measure, number });
}

void finding__text(struct finding *finding, const char *name, const char *text)
{
	if (text)
		vec__push(&finding->evidence,
			  (struct evidence){ name, MEASURE_TEXT, .text = xstrdup(text) });
}

void finding__blame(struct finding *finding, const struct stack *stack)
{
	stack__ref(stack);
	stack__unref(finding->stack);
	finding->stack = stack;
}

struct finding finding__copy(const struct finding *finding)
{
	struct finding copy = *finding;

	process__ref(copy.process);
	stack__ref(copy.stack);
	copy.summary = xstrdup(copy.summary);
	copy.note = xstrdup(copy.note);
	memset(&copy.evidence, 0, sizeof(copy.evidence));
	memset(&copy.symptoms, 0, sizeof(copy.symptoms));
	memset(&copy.suspects, 0, sizeof(copy.suspects));
	vec_for_each(fact, &finding->evidence)
		vec__push(&copy.evidence, (struct evidence){ fact->name, fact->measure,
							     fact->number, xstrdup(fact->text) });
	vec_for_each(symptom, &finding->symptoms)
		vec__push(&copy.symptoms,
			  (struct symptom){ symptom->kind, xstrdup(symptom->summary) });
	vec_for_each(suspect, &finding->suspects)
		vec__push(&copy.suspects,
			  (struct suspect){ xstrdup(suspect->name), stack__ref(suspect->stack),
					    suspect->amount });
	return copy;
}

void finding__release(struct finding *finding)
{
	vec_for_each(evidence, &finding->evidence)
		free(evidence->text);
	vec_for_each(symptom, &finding->symptoms)
		free(symptom->summary);
	vec_for_each(suspect, &finding->suspects) {
		free(suspect->name);
		stack__unref(suspect->stack);
	}
	vec__free(&finding->evidence);
	vec__free(&finding->symptoms);
	vec__free(&finding->suspects);
	free(finding->summary);
	free(finding->note);
	stack__unref(finding->stack);
	process__unref(finding->process);
}

bool finding_kinds__parse(const char *text, uint32_t *kinds)
{
	char *copy = xstrdup(text), *rest = copy;
	int64_t kind = 0;

	while (rest && kind != UNKNOWN) {
		char *name = strsep(&rest, ",|");

		name += strspn(name, " ");
		for (char *at = name; (at = strchr(at, '-'));)
			*at = '_';
		kind = enum__value(finding_kind_names, name);
		if (kind != UNKNOWN)
			*kinds |= 1u << kind;
	}
	free(copy);
	return kind != UNKNOWN;
}

struct short_text measure__format(enum measure measure, int64_t number)
{
	struct short_text out;

	switch (measure) {
	case MEASURE_NS:
		return units__duration(number);
	case MEASURE_BYTES:
		return units__bytes(number);
	case MEASURE_ID:
		snprintf(out.text, sizeof(out.text), "%" PRId64, number);
		return out;
	case MEASURE_PERMILLE:
		snprintf(out.text, sizeof(out.text), "%.*f%%", number < 100 && number % 10,
			 (double)number / 10);
		return out;
	case MEASURE_THREADS:
		snprintf(out.text, sizeof(out.text), "%.1f threads", (double)number / 1000);
		return out;
	default:
		return units__count(number);
	}
}
