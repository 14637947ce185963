/* Findings and the verdict, for a person at a terminal. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "user/analyze/triage.h"
#include "user/model/plumbing.h"

#define LINE_WIDTH 100
#define INDENT 14
#define CALLERS_SHOWN 6
#define CALLEES_SHOWN 4
#define GAPS_SHOWN 3

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

/* Text that follows a label and wraps under itself. */
struct paragraph {
	FILE *out;
	size_t column;
};

static struct paragraph paragraph__begin(FILE *out, const char *label)
{
	int width = fprintf(out, "  %-*s ", INDENT - 3, label);

	return (struct paragraph){ out, MAX(width, 0) };
}

/* Adds @text, which is not broken, and @after. */
static void paragraph__add(struct paragraph *paragraph, const char *text, const char *after)
{
	size_t length = strlen(text) + strlen(after);

	if (paragraph->column > INDENT && paragraph->column + 1 + length > LINE_WIDTH) {
		fprintf(paragraph->out, "\n%*s", INDENT, "");
		paragraph->column = INDENT;
	} else if (paragraph->column > INDENT) {
		fputc(' ', paragraph->out);
		paragraph->column++;
	}
	text__print(paragraph->out, text);
	fputs(after, paragraph->out);
	paragraph->column += length;
}

static void print_wrapped(FILE *out, const char *label, const char *text)
{
	struct paragraph paragraph = paragraph__begin(out, label);
	char *copy = xstrdup(text), *rest = copy;

	while (rest)
		paragraph__add(&paragraph, strsep(&rest, " "), "");
	fputc('\n', out);
	free(copy);
}

/* Never wrapped, so that a name can be searched for and copied. */
static void print_line(FILE *out, const char *label, const char *lead, const char *text)
{
	paragraph__begin(out, label);
	fputs(lead, out);
	text__print(out, text);
	fputc('\n', out);
}

static void print_evidence(const struct finding *finding, FILE *out)
{
	struct paragraph paragraph;

	if (!finding->evidence.count)
		return;
	paragraph = paragraph__begin(out, "evidence");
	vec_for_each(evidence, &finding->evidence) {
		bool last = evidence == finding->evidence.items + finding->evidence.count - 1;
		char *item = xasprintf(
			"%s %s", evidence->name,
			evidence->text
				?: measure__format(evidence->measure, evidence->number).text);

		for (size_t i = 0; evidence->name[i]; i++)
			item[i] = item[i] == '_' ? ' ' : item[i];
		paragraph__add(&paragraph, item, last ? "" : ",");
		free(item);
	}
	fputc('\n', out);
}

static void print_suspects(const struct finding *finding, FILE *out)
{
	if (finding->ranking)
		print_line(out, "ranking", "", finding->ranking);
	vec_for_each(suspect, &finding->suspects) {
		const struct frame *method = stack__app_frame(suspect->stack);

		fprintf(out, "%*s%9s  ", INDENT, "",
			measure__format(finding->ranking_measure, suspect->amount).text);
		text__print(out, suspect->name ?: "");
		fputs(suspect->name && method ? " in " : "", out);
		location__print(out,
				method		? method->name
				: suspect->name ? ""
						: "[no managed frame]",
				stack__app_location(suspect->stack));
		fputc('\n', out);
	}
}

static void print_frame(FILE *out, const char *label, const char *lead, const struct stack *stack,
			size_t at)
{
	char *frame = location__after(stack->frames[at]->name, stack__location(stack, at));

	print_line(out, label, lead, frame);
	free(frame);
}

/* The app's own frame first, then its callers, and last what it was calling. */
static void print_stack(const struct stack *whole, FILE *out)
{
	const struct stack *stack = stack__as_written(whole);
	const struct frame *method = stack__app_frame(stack);
	size_t at = 0, depth = stack->depth, end;

	while (method && stack->frames[at] != method)
		at++;
	/* The native frames that start a thread are the same in every stack. */
	while (method && stack->frames[depth - 1]->kind == FRAME_NATIVE)
		depth--;
	end = MIN(depth, at + 1 + CALLERS_SHOWN);
	print_frame(out, "stack", "", stack, at);
	for (size_t i = at + 1; i < end; i++) {
		if (i > at + 1 && stack__repeats(stack, i, i - 1))
			end = i;
		else
			print_frame(out, "", "  from ", stack, i);
	}
	if (end < depth)
		fprintf(out, "%*s  and %zu more\n", INDENT, "", depth - end);
	for (size_t i = 1;
	     i <= MIN(at, CALLEES_SHOWN) && stack->frames[at - i]->kind != FRAME_KERNEL; i++)
		print_frame(out, i == 1 ? "calling" : "", "", stack, at - i);
	stack__unref(stack);
}

static void print_heading(const struct finding *finding, FILE *out, bool colour)
{
	const struct process *process = finding->process;
	const char *home = process->pod ?: process->container ?: process->unit;

	fprintf(out, "%s%s %s%s in ",
		!colour					 ? ""
		: finding->severity == SEVERITY_CRITICAL ? RED
							 : YELLOW,
		severity_names[finding->severity], finding_kind_names[finding->kind],
		colour ? PLAIN BOLD : "");
	text__print(out, process->name);
	fprintf(out, "%s (pid %" PRId64 "%s", colour ? PLAIN : "", process->pid, home ? ", " : "");
	text__print(out, home ?: "");
	fprintf(out, ") at %s\n  ", units__time_of_day(finding->time).text);
	text__print(out, finding->summary);
	fputs("\n\n", out);
}

void finding__print(const struct finding *finding, FILE *out, bool colour)
{
	print_heading(finding, out, colour);
	if (finding->stack)
		print_stack(finding->stack, out);
	print_evidence(finding, out);
	print_suspects(finding, out);
	vec_for_each(symptom, &finding->symptoms)
		print_line(out, symptom == finding->symptoms.items ? "so also" : "", "",
			   symptom->summary);
	print_wrapped(out, "what to do", finding->advice);
}

static void print_result(const struct verdict *verdict, FILE *out)
{
	size_t count = verdict->findings.count;

	if (!count && !verdict->processes) {
		fputs("No .NET process was observed, so nothing can be said about its health.\n",
		      out);
		return;
	}
	if (count)
		fprintf(out, "%zu finding%s", count, count == 1 ? "" : "s");
	else
		fputs("Nothing found", out);
	if (verdict->processes)
		fprintf(out, " in %zu process%s", verdict->processes,
			verdict->processes == 1 ? "" : "es");
	fprintf(out, " over %s.\n", units__duration(verdict->end - verdict->start).text);
}

static void print_checks(const struct verdict *verdict, FILE *out)
{
	struct paragraph paragraph = paragraph__begin(out, "checked");

	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		if (verdict->checked[kind])
			paragraph__add(&paragraph, finding_kind_names[kind], "");
	fputc('\n', out);
}

static void print_sentences(FILE *out, const char *label, char *const *sentences, size_t count,
			    size_t limit)
{
	size_t shown = count - 1 > limit ? MIN(count, limit) : count;

	for (size_t i = 0; i < shown; i++)
		print_line(out, i ? "" : label, "", sentences[i]);
	if (shown < count)
		fprintf(out, "%*sAnd %zu more, which --json lists.\n", INDENT, "", count - shown);
}

void verdict__print(const struct verdict *verdict, FILE *out, bool colour)
{
	/* Without a finding, what could not be seen is the news. */
	size_t limit = verdict->findings.count ? GAPS_SHOWN : SIZE_MAX;

	vec_for_each(finding, &verdict->findings) {
		finding__print(finding, out, colour);
		fputc('\n', out);
	}
	print_result(verdict, out);
	if (verdict->processes && !verdict->findings.count)
		print_checks(verdict, out);
	print_sentences(out, "not seen", verdict->unobserved.items, verdict->unobserved.count,
			limit);
	print_sentences(out, "also", verdict->notes.items, verdict->notes.count, SIZE_MAX);
}
