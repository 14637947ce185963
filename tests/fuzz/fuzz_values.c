/* What `inspect` is asked, and how it prints the bytes that a heap holds. */
#include <jansson.h>

#include "base/text.h"
#include "clr/heap/values/expression.h"
#include "clr/heap/values/literal.h"
#include "clr/heap/values/value_print.h"
#include "tests/fuzz/fuzz.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed(
		"static Shop.Shelf`1<int, Shop.Item[]>+Label.Cache[\"a\\\"]\"].Grid[1,2]");
	fuzz__add_text_seed("0x7f3c1000a2b8._items['x']");
}

static void parse(const uint8_t *data, size_t size)
{
	char *text = fuzz__string(data, size);
	struct expression expression;

	if (!expression__parse(&expression, text))
		free(expression__type(&expression, expression.steps.count));
	expression__free(&expression);
	free(text);
}

static void check_text(const struct value *value)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	value__print(out, "name", value);
	fclose(out);
	for (const char *at = text; at < text + size - 1;)
		fuzz__check(!text__is_unsafe(text__next(&at)));
	free(text);
}

static void check_json(const struct value *value)
{
	char *text;
	size_t size;
	struct json json = { open_memstream(&text, &size) };
	json_t *parsed;

	json__begin_object(&json, NULL);
	value__add_json(&json, value);
	json__end_line(&json);
	fclose(json.out);
	parsed = json_loads(text, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
	/* JSON's grammar allows half a surrogate pair, but this parser does not. */
	fuzz__check(parsed || strstr(text, "\\ud"));
	json_decref(parsed);
	free(text);
}

static void print(enum value_kind kind, char *text)
{
	struct value value = { kind, .text = text, .count = -1 };

	if (text) {
		check_text(&value);
		check_json(&value);
	}
	value__free(&value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct cursor bytes = cursor__over(data, size);
	uint16_t *units = (void *)fuzz__string(data, size);
	struct cursor number = bytes;
	int64_t bits = (int64_t)cursor__u64(&number);

	parse(data, size);
	print(VALUE_STRING, literal__string(units, size / 2));
	print(VALUE_PLAIN, literal__decimal(bytes));
	print(VALUE_WORDS, literal__date_time(bytes));
	print(VALUE_WORDS, literal__time_span(bytes));
	print(VALUE_WORDS, literal__guid(bytes));
	print(VALUE_WORDS, literal__number(ELEMENT_R4, bits));
	print(VALUE_WORDS, literal__number(ELEMENT_R8, bits));
	free(units);
	return 0;
}
