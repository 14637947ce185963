/* The last part of docs/json.md. */
#include "base/text.h"
#include "tools/manual/manual.h"
#include "user/model/source.h"

/* A field, and those after it that have no description because its own covers them. */
struct row {
	const struct schema *schema;
	const struct field *fields;
	size_t count;
};

typedef VEC(struct row) row_list;

static row_list all_rows(void)
{
	row_list rows = { 0 };

	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		const struct schema *schema = event__schema(kind);

		schema_for_each(field, schema) {
			if (field->meaning || field == schema->fields)
				vec__push(&rows, (struct row){ schema, field, 1 });
			else
				rows.items[rows.count - 1].count++;
		}
	}
	return rows;
}

static const char *type_name(const struct field *field)
{
	static const char *const type_names[] = {
		[FIELD_INT] = "integer", [FIELD_MS] = "number",	   [FIELD_US] = "number",
		[FIELD_TIME] = "time",	 [FIELD_BOOL] = "boolean", [FIELD_ENUM] = "string",
		[FIELD_TEXT] = "string", [FIELD_JSON] = "JSON",	   [FIELD_STACK] = "stack",
	};

	return type_names[field->type];
}

static bool same_type(const struct field *a, const struct field *b)
{
	return text__equal(type_name(a), type_name(b)) && a->aggregation == b->aggregation;
}

static bool same_row(const struct row *a, const struct row *b)
{
	if (a->count != b->count || !text__equal(a->fields->meaning, b->fields->meaning))
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (!text__equal(a->fields[i].name, b->fields[i].name) ||
		    !same_type(&a->fields[i], &b->fields[i]) ||
		    a->fields[i].names != b->fields[i].names)
			return false;
	return true;
}

/* Of the rows with this name that recur, only the first is shared, so that a name can refer to it.
 */
static const struct row *first_repeated(const row_list *rows, const char *name)
{
	vec_for_each(row, rows) {
		if (!text__equal(row->fields->name, name))
			continue;
		vec_for_each(other, rows)
			if (other != row && same_row(row, other))
				return row;
	}
	return NULL;
}

static bool is_shared(const row_list *rows, const struct row *row)
{
	const struct row *first = first_repeated(rows, row->fields->name);

	return first && same_row(first, row);
}

static void put_names(const struct row *row)
{
	for (size_t i = 0; i < row->count; i++)
		printf("%s`%s`", i ? ", " : "", row->fields[i].name);
}

/* One type if the row's fields agree, else that of each. */
static void put_types(const struct row *row)
{
	static const char *const aggregations[] = {
		[AGGREGATE_NONE] = "",
		[AGGREGATE_SUM] = ", a sum",
		[AGGREGATE_LEVEL] = ", a level",
		[AGGREGATE_PEAK] = ", a peak",
	};
	size_t count = 1;

	for (size_t i = 1; i < row->count; i++)
		if (!same_type(row->fields, &row->fields[i]))
			count = row->count;
	for (size_t i = 0; i < count; i++)
		printf("%s%s%s", i ? "; " : "", type_name(&row->fields[i]),
		       aggregations[row->fields[i].aggregation]);
}

static void put_row(const struct row *row)
{
	const char *const *values = row->fields[row->count - 1].names;

	printf("| ");
	put_names(row);
	printf(" | ");
	put_types(row);
	printf(" | %s", row->fields->meaning);
	for (size_t i = 0; values && values[i]; i++)
		printf("%s`%s`", i ? ", " : ": ", values[i]);
	puts(" |");
}

static void put_table_head(void)
{
	puts("\n| Field | Type | Meaning |\n|---|---|---|");
}

static void put_event(const row_list *rows, const struct schema *schema)
{
	size_t shared = 0;

	printf("\n### `%s`\n\n%s\n", schema->name, schema->meaning);
	put_table_head();
	vec_for_each(row, rows)
		if (row->schema == schema && !is_shared(rows, row))
			put_row(row);
	vec_for_each(row, rows) {
		if (row->schema != schema || !is_shared(rows, row))
			continue;
		fputs(shared++ ? ", " : "\nIt also has [", stdout);
		put_names(row);
	}
	if (shared)
		puts("](#shared-fields).");
}

void manual__event_reference(void)
{
	row_list rows = all_rows();

	puts("\n### Shared fields");
	put_table_head();
	vec_for_each(row, &rows)
		if (row == first_repeated(&rows, row->fields->name))
			put_row(row);
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		put_event(&rows, event__schema(kind));
	printf("\n### Subjects\n\nThe bits of a host's `subjects` and `stacks` have these "
	       "values: ");
	for (int bit = 0; subject_names[bit]; bit++)
		printf("%s`%s` %u", bit ? ", " : "", subject_names[bit], 1u << bit);
	puts(".");
	vec__free(&rows);
}
