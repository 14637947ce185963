/* The stream of an EventPipe session, whole and in two parts. */
#include <jansson.h>

#include "base/providers.h"
#include "eventpipe/stream.h"
#include "tests/fuzz/fuzz.h"
#include "user/export/nettrace_file.h"

void fuzz__seeds(void)
{
	static const struct nettrace_type types[] = {
		{ "Shop", 1, 0, 0, 4, "Noted", "Note" },
		{ RUNTIME_PROVIDER, 50 },
	};
	struct nettrace_file file = { types, ARRAY_SIZE(types) };
	char *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	byte_vec__utf16(&file.payloads, "late", SIZE_MAX);
	nettrace_file__add(&file, (struct nettrace_event){ 1, 0 });
	byte_vec__number(&file.payloads, 3, 10);
	nettrace_file__add(&file, (struct nettrace_event){ 2, 1 });
	nettrace_file__write(&file, out);
	fclose(out);
	fuzz__add_seed(bytes, size);
	nettrace_file__free(&file);
	free(bytes);
}

static void check_event(void *count, const struct stream_event *event)
{
	char *fields = event->type ? event_type__decode(event->type, event->payload, false) : NULL;
	json_t *parsed =
		fields ? json_loads(fields, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;

	fuzz__check(!fields || json_is_object(parsed));
	++*(size_t *)count;
	json_decref(parsed);
	free(fields);
}

static size_t count_events(const uint8_t *data, size_t size, size_t first_part)
{
	size_t count = 0;
	struct nettrace_stream stream = { check_event, &count };
	ssize_t used = nettrace_stream__read(&stream, data, first_part);

	if (used >= 0)
		nettrace_stream__read(&stream, data + used, size - used);
	nettrace_stream__free(&stream);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz__check(count_events(data, size, size) == count_events(data, size, size / 2));
	return 0;
}
