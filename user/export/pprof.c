/*
 * pprof's profile.proto, gzipped. A function is a frame and its source file, a location is a line
 * of that, and a process is a set of labels on its samples.
 */
#include <zlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/text.h"
#include "user/export/format.h"
#include "user/export/numbering.h"

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

#define ONLY_MAPPING 1
#define GZIP_WINDOW (MAX_WBITS + 16)

typedef byte_vec message;

struct pprof {
	message top;
	struct numbering strings, functions, locations;
};

static void put_number(message *out, int field, uint64_t value)
{
	byte_vec__uleb128(out, field << 3 | WIRE_VARINT);
	byte_vec__uleb128(out, value);
}

static void put_bytes(message *out, int field, const void *bytes, size_t size)
{
	byte_vec__uleb128(out, field << 3 | WIRE_BYTES);
	byte_vec__uleb128(out, size);
	byte_vec__add(out, bytes, size);
}

/* Frees @inner. */
static void put_message(message *out, int field, message *inner)
{
	put_bytes(out, field, inner->items, inner->count);
	vec__free(inner);
}

/* pprof prints names as they are, and other readers refuse invalid UTF-8. */
static uint64_t string_number(struct pprof *pprof, const char *text)
{
	char printable[4096];

	text__printable(printable, sizeof(printable), text);
	return numbering__of_text(&pprof->strings, printable);
}

static void put_text(struct pprof *pprof, message *out, int field, const char *text)
{
	put_number(out, field, string_number(pprof, text));
}

static void put_value_type(struct pprof *pprof, int field, const char *type, const char *unit)
{
	message value_type = {};

	put_text(pprof, &value_type, VALUE_TYPE, type);
	put_text(pprof, &value_type, VALUE_UNIT, unit);
	put_message(&pprof->top, field, &value_type);
}

static void put_label(struct pprof *pprof, message *sample, const char *key, const char *text)
{
	message label = {};

	if (!text)
		return;
	put_text(pprof, &label, LABEL_KEY, key);
	put_text(pprof, &label, LABEL_TEXT, text);
	put_message(sample, SAMPLE_LABEL, &label);
}

/* With no system name, pprof does not take it for C++ and strip its parameters and generics. */
static uint64_t function_id(struct pprof *pprof, const struct frame *frame, const char *file)
{
	uint64_t key[] = { frame->id, string_number(pprof, file) };
	size_t known = pprof->functions.keys.count;
	uint64_t id = 1 + numbering__of(&pprof->functions, key, sizeof(key));
	message function = {};

	if (id > known) {
		put_number(&function, FUNCTION_ID, id);
		put_text(pprof, &function, FUNCTION_NAME, frame->name);
		put_number(&function, FUNCTION_FILE, key[1]);
		put_message(&pprof->top, PROFILE_FUNCTION, &function);
	}
	return id;
}

/* Without a line, the module stands in for the file. */
static uint64_t location_id(struct pprof *pprof, const struct frame *frame,
			    const struct location *at)
{
	uint64_t key[] = { frame->id, at && at->line ? at->id : 0 };
	size_t known = pprof->locations.keys.count;
	uint64_t id = 1 + numbering__of(&pprof->locations, key, sizeof(key));
	message location = {}, line = {};

	if (id > known) {
		put_number(&line, LINE_FUNCTION,
			   function_id(pprof, frame, key[1] ? at->file : frame->module));
		if (key[1])
			put_number(&line, LINE_NUMBER, at->line);
		put_number(&location, LOCATION_ID, id);
		put_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
		put_message(&location, LOCATION_LINE, &line);
		put_message(&pprof->top, PROFILE_LOCATION, &location);
	}
	return id;
}

static void put_sample(struct pprof *pprof, const struct profile_row *row)
{
	message sample = {}, locations = {};
	char pid[24];

	for (size_t i = 0; i < row->stack->depth; i++)
		byte_vec__uleb128(&locations, location_id(pprof, row->stack->frames[i],
							  stack__location(row->stack, i)));
	put_message(&sample, SAMPLE_LOCATIONS, &locations);
	put_number(&sample, SAMPLE_VALUE, row->count);
	put_number(&sample, SAMPLE_VALUE, row->weight);
	if (row->process) {
		snprintf(pid, sizeof(pid), "%lld", (long long)row->process->pid);
		put_label(pprof, &sample, "process", row->process->name);
		put_label(pprof, &sample, "pid", pid);
		put_label(pprof, &sample, "container", row->process->container);
		put_label(pprof, &sample, "pod", row->process->pod);
		put_label(pprof, &sample, "namespace", row->process->namespace);
		put_label(pprof, &sample, "unit", row->process->unit);
	}
	put_message(&pprof->top, PROFILE_SAMPLE, &sample);
}

static void put_comment(void *context, const char *text)
{
	struct pprof *pprof = context;

	put_text(pprof, &pprof->top, PROFILE_COMMENT, text);
}

static void put_header(struct pprof *pprof, const struct profile_totals *totals)
{
	const struct profile_measure *measure = totals->measure;
	const char *unit = profile_unit_names[measure->unit];
	message mapping = {};

	put_value_type(pprof, PROFILE_SAMPLE_TYPE, measure->counted, "count");
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, measure->name, unit);
	put_value_type(pprof, PROFILE_PERIOD_TYPE, measure->name, unit);
	if (measure == &profile_measures[PROFILE_CPU] && totals->sample_hz)
		put_number(&pprof->top, PROFILE_PERIOD, NS_PER_SEC / totals->sample_hz);
	put_number(&pprof->top, PROFILE_TIME, totals->start);
	put_number(&pprof->top, PROFILE_DURATION, totals->end - totals->start);

	/* Says that the frames have their names, so that pprof looks for no binary. */
	put_number(&mapping, MAPPING_ID, ONLY_MAPPING);
	put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	put_message(&pprof->top, PROFILE_MAPPING, &mapping);
}

static void write_gzip(const message *data, FILE *out)
{
	z_stream stream = { .next_in = data->items, .avail_in = data->count };
	uint8_t chunk[16384];
	int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
				  MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	/* It fails only for want of memory, which ends the program everywhere else too. */
	if (result != Z_OK)
		abort();
	while (result == Z_OK) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = deflate(&stream, Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

void pprof__write(const struct profile *profile, FILE *out)
{
	profile_rows rows = profile__located_rows(profile);
	struct pprof pprof = {};

	numbering__of_text(&pprof.strings, ""); /* must be the first */
	put_header(&pprof, profile__totals(profile));
	profile__notes(profile, put_comment, &pprof);
	vec_for_each(row, &rows)
		put_sample(&pprof, row);
	vec_for_each(text, &pprof.strings.keys)
		put_bytes(&pprof.top, PROFILE_STRING, *text, strlen(*text));
	write_gzip(&pprof.top, out);

	numbering__free(&pprof.strings);
	numbering__free(&pprof.functions);
	numbering__free(&pprof.locations);
	vec__free(&pprof.top);
	vec__free(&rows);
}
