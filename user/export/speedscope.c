/* speedscope's own file format: one sampled profile for each process, over shared frames. */
#include "base/json.h"
#include "user/export/format.h"
#include "user/export/numbering.h"

/* Writes the rows from @first that share its process, and returns the one after them. */
static const struct profile_row *write_process(struct json *json,
					       const struct profile_measure *measure,
					       const struct profile_row *first,
					       const struct profile_row *end,
					       struct numbering *frames)
{
	const struct profile_row *row;
	char label[PROFILE_LABEL_SIZE];
	int64_t total = 0;

	json__begin_object(json, NULL);
	json__string(json, "type", "sampled");
	json__string(json, "name", profile__process_label(label, first->process));
	json__string(json, "unit",
		     measure->unit == PROFILE_COUNT ? "none" : profile_unit_names[measure->unit]);
	json__begin_array(json, "samples");
	for (row = first; row < end && row->process == first->process; row++) {
		json__begin_array(json, NULL);
		for (size_t i = row->stack->depth; i--;)
			json__int(json, NULL,
				  (int64_t)numbering__of_pointer(frames, row->stack->frames[i]));
		json__end_array(json);
	}
	json__end_array(json);
	json__begin_array(json, "weights");
	for (; first < row; first++) {
		json__int(json, NULL, first->weight);
		total__add(&total, first->weight);
	}
	json__end_array(json);
	json__int(json, "startValue", 0);
	json__int(json, "endValue", total);
	json__end_object(json);
	return row;
}

static void write_frames(struct json *json, const struct numbering *frames)
{
	json__begin_object(json, "shared");
	json__begin_array(json, "frames");
	for (size_t i = 0; i < frames->keys.count; i++) {
		const struct frame *frame = numbering__pointer(frames, i);

		json__begin_object(json, NULL);
		json__string(json, "name", frame->name);
		if (frame->module[0])
			json__string(json, "file", frame->module);
		json__end_object(json);
	}
	json__end_array(json);
	json__end_object(json);
}

void speedscope__write(const struct profile *profile, FILE *out)
{
	const struct profile_measure *measure = profile__totals(profile)->measure;
	profile_rows rows = profile__rows(profile);
	struct numbering frames = {};
	struct json json = { out };

	json__begin_object(&json, NULL);
	json__string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json__string(&json, "exporter", "clrbpf");
	json__string(&json, "name", measure->title);
	json__begin_array(&json, "profiles");
	for (const struct profile_row *row = rows.items; row && row < rows.items + rows.count;)
		row = write_process(&json, measure, row, rows.items + rows.count, &frames);
	json__end_array(&json);
	write_frames(&json, &frames);
	json__end_line(&json);
	numbering__free(&frames);
	vec__free(&rows);
}
