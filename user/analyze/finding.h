/* One thing that is wrong with one process. docs/triage.md describes each kind. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "base/vec.h"
#include "user/model/event.h"

enum finding_kind {
#define FINDING(kind, ...) FINDING_##kind,
#include "user/analyze/findings.def"
#undef FINDING
	FINDING_KIND_COUNT,
};

enum severity {
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
};

/* Both end in NULL. */
extern const char *const finding_kind_names[];
extern const char *const severity_names[];
/* By kind: a short word for a narrow column, and a phrase for help. */
extern const char *const finding_kind_words[], *const finding_kind_meanings[];

enum measure {
	MEASURE_COUNT,
	MEASURE_ID,
	MEASURE_NS, /* shown in JSON as milliseconds */
	MEASURE_BYTES,
	MEASURE_PERMILLE, /* shown as a percentage */
	MEASURE_THREADS,  /* thousandths of a thread, on average; in JSON a percentage of one */
	MEASURE_TEXT,
};

struct evidence {
	const char *name; /* in JSON it gains the suffix of its unit: _ms, _bytes or _percent */
	enum measure measure;
	int64_t number;
	char *text;
};

/* One row of a ranking, such as a type and the stack that allocates most of it. */
struct suspect {
	char *name;		   /* may be NULL */
	const struct stack *stack; /* may be NULL */
	int64_t amount;
};

/* What would have been a finding of its own, had its cause not been found. */
struct symptom {
	enum finding_kind kind;
	char *summary;
};

/* Its text quotes the target: make it safe for wherever it is shown. */
struct finding {
	enum finding_kind kind;
	enum severity severity;
	int64_t time;
	const struct process *process;
	char *summary;
	const char *advice;
	const struct stack *stack; /* may be NULL; stack__app_frame() gives the method to blame */
	VEC(struct evidence) evidence;
	VEC(struct symptom) symptoms;

	const char *ranking; /* what the suspects are ranked by, or NULL */
	enum measure ranking_measure;
	VEC(struct suspect) suspects;

	uint32_t explains; /* a mask of the kinds that are its symptoms in this process */
	/* Of a rule that is by_period: what the evidence covers, and how bad it was then. */
	struct time_span period;
	int64_t weight;
	/* In place of a summary: what came close to a finding, to follow the process's name. */
	char *note;
};

PRINTF_LIKE(2, 3) void finding__say(struct finding *finding, const char *format, ...);
/* Each leaves out what is unknown. */
void finding__number(struct finding *finding, const char *name, enum measure measure,
		     int64_t number);
void finding__text(struct finding *finding, const char *name, const char *text);
void finding__blame(struct finding *finding, const struct stack *stack);
struct finding finding__copy(const struct finding *finding);
void finding__release(struct finding *finding);

/* Adds the kinds in "NAME,NAME" to a mask. False if one is no kind. */
bool finding_kinds__parse(const char *text, uint32_t *kinds);

struct short_text measure__format(enum measure measure, int64_t number);

/* A paragraph, safe for a terminal. */
void finding__print(const struct finding *finding, FILE *out, bool colour);
/* The members of a `finding` object, from kind on. The caller opens and closes the object. */
void finding__json(const struct finding *finding, struct json *json);
