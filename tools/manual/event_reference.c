/* The last part of docs/json.md. */
#include "tools/manual/manual.h"
#include "user/model/source.h"

static void put_field(const struct field *field)
{
	static const char *const type_names[] = {
		[FIELD_INT] = "integer", [FIELD_MS] = "number",	   [FIELD_US] = "number",
		[FIELD_TIME] = "time",	 [FIELD_BOOL] = "boolean", [FIELD_ENUM] = "string",
		[FIELD_TEXT] = "string", [FIELD_JSON] = "JSON",	   [FIELD_STACK] = "stack",
	};
	static const char *const aggregations[] = {
		[AGGREGATE_NONE] = "",
		[AGGREGATE_SUM] = ", a sum",
		[AGGREGATE_LEVEL] = ", a level",
		[AGGREGATE_PEAK] = ", a peak",
	};

	printf("| `%s` | %s%s | %s", field->name, type_names[field->type],
	       aggregations[field->aggregation], field->meaning);
	for (size_t i = 0; field->names && field->names[i]; i++)
		printf("%s`%s`", i ? ", " : ": ", field->names[i]);
	puts(" |");
}

void manual__event_reference(void)
{
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		const struct schema *schema = event__schema(kind);

		printf("\n### `%s`\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|\n",
		       schema->name, schema->meaning);
		schema_for_each(field, schema)
			put_field(field);
	}
	puts("\n### Subjects\n\nThe bits of a host's `subjects` and `stacks`.\n\n"
	     "| Subject | Value |\n|---|---|");
	for (int bit = 0; subject_names[bit]; bit++)
		printf("| `%s` | %u |\n", subject_names[bit], 1u << bit);
}
