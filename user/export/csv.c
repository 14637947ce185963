/* One row for each event. Columns have the names and units of --json; an unknown value is empty. */
#include "base/text.h"
#include "user/export/format.h"
#include "user/export/numbering.h"
#include "user/model/event_json.h"

/* Excel refuses a cell of more than 32,767 characters. */
#define CELL_SIZE 32000

struct csv {
	FILE *out;
	struct numbering columns;
	/* For each kind, its field in each column or NULL. */
	const struct field **fields[EVENT_KIND_COUNT];
};

/* Whether a spreadsheet would run @text, were a cell to start with it. */
static bool is_formula(const char *text)
{
	uint32_t first;

	text += strspn(text, " \"");
	first = text__next(&text);
	/* The full-width forms count in East Asian versions. */
	if (first > 0xff00 && first < 0xff5f)
		first -= 0xfee0;
	return first == '=' || first == '+' || first == '-' || first == '@';
}

static void write_text(FILE *out, const char *text)
{
	char printable[CELL_SIZE];

	if (!text)
		return;
	text__printable(printable, sizeof(printable), text);
	putc_unlocked('"', out);
	for (const char *at = printable; *at; at++) {
		/* Where the list separator is ";", a spreadsheet starts a cell after each. */
		if ((at == printable || at[-1] == ';') && is_formula(at))
			putc_unlocked('\'', out);
		if (*at == '"')
			putc_unlocked('"', out);
		putc_unlocked(*at, out);
	}
	putc_unlocked('"', out);
}

static void write_stack(FILE *out, const struct stack *stack)
{
	static const char separator[] = " <- ", cut[] = "[truncated]";
	char text[CELL_SIZE], *end = text;

	for (size_t i = 0; stack && i < stack->depth; i++) {
		const char *name = stack->frames[i]->name;

		end = stpcpy(end, i ? separator : "");
		if (end - text + strlen(name) + sizeof(separator) + sizeof(cut) > sizeof(text)) {
			stpcpy(end, cut);
			break;
		}
		end = stpcpy(end, name);
	}
	write_text(out, stack ? text : NULL);
}

static void write_field(FILE *out, const struct field *field, const void *record)
{
	struct field unnamed = *field;

	unnamed.name = NULL;
	if (field->type == FIELD_STACK)
		write_stack(out, *field__stack(field, record));
	else if (!field__is_number(field))
		write_text(out, *field__text(field, record));
	else if (field->type == FIELD_ENUM)
		write_text(out, enum__name(field->names, *field__number(field, record)));
	else if (*field__number(field, record) >= 0)
		event_json__field(&(struct json){ out }, &unnamed, record);
}

static void *begin(FILE *out, uint64_t kinds)
{
	struct csv *csv = xcalloc(1, sizeof(*csv));

	csv->out = out;
	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
		schema_for_each(field, event__schema(kind))
			if (kinds & 1ULL << kind)
				numbering__of_text(&csv->columns, field->name);
	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		if (!(kinds & 1ULL << kind))
			continue;
		csv->fields[kind] = xcalloc(csv->columns.keys.count, sizeof(*csv->fields[kind]));
		schema_for_each(field, event__schema(kind))
			csv->fields[kind][numbering__of_text(&csv->columns, field->name)] = field;
	}
	fputs("event,time,pid,process", out);
	vec_for_each(name, &csv->columns.keys)
		fprintf(out, ",%s", (const char *)*name);
	fputs("\r\n", out);
	return csv;
}

static void handle(void *writer, const struct event *event)
{
	struct csv *csv = writer;
	const struct field **fields = csv->fields[event->kind];

	if (!fields)
		return;
	fprintf(csv->out, "%s,%s,", event__schema(event->kind)->name,
		units__rfc3339(event->time).text);
	if (event->process)
		fprintf(csv->out, "%lld", (long long)event->process->pid);
	putc_unlocked(',', csv->out);
	write_text(csv->out, event->process ? event->process->name : NULL);
	for (size_t i = 0; i < csv->columns.keys.count; i++) {
		putc_unlocked(',', csv->out);
		if (fields[i])
			write_field(csv->out, fields[i], event__record(event));
	}
	fputs_unlocked("\r\n", csv->out);
}

static const char *end(void *writer)
{
	struct csv *csv = writer;

	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
		free(csv->fields[kind]);
	numbering__free(&csv->columns);
	free(csv);
	return NULL;
}

const struct event_format csv_format = { "csv", { ".csv" }, begin, handle, end };
