/* One line for each stack, root first: "process;caller;leaf weight". */
#include <inttypes.h>

#include "base/text.h"
#include "user/export/format.h"

static void write_name(FILE *out, const char *name)
{
	char printable[4096];

	text__printable(printable, sizeof(printable), name);
	for (char *separator = printable; (separator = strchr(separator, ';'));)
		*separator = ':';
	fputs_unlocked(printable, out);
}

void folded__write(const struct profile *profile, FILE *out)
{
	const struct profile_measure *measure = profile__totals(profile)->measure;
	profile_rows rows = profile__rows(profile);
	char label[PROFILE_LABEL_SIZE];

	vec_for_each(row, &rows) {
		int64_t value = row->weight;

		/* Tools expect samples of the CPU. Waits differ in length, and are in microseconds.
		 */
		if (measure == &profile_measures[PROFILE_CPU])
			value = row->count;
		else if (measure->unit == PROFILE_NANOSECONDS)
			value = value / 1000 + (value % 1000 >= 500);
		write_name(out, profile__process_label(label, row->process));
		for (size_t i = row->stack->depth; i--;) {
			putc_unlocked(';', out);
			write_name(out, row->stack->frames[i]->name);
		}
		fprintf(out, " %" PRId64 "\n", value);
	}
	vec__free(&rows);
}
