#include "user/cmd/memory_table.h"

#include "base/units.h"

static void print_row(FILE *out, const char *name, int64_t now, const int64_t *before)
{
	char change[sizeof(struct short_text) + 1] = "-";

	fprintf(out, "%10s", units__bytes(now).text);
	if (before && now >= 0 && *before >= 0)
		snprintf(change, sizeof(change), "%s%s",
			 now == *before ? "" : (now > *before ? "+" : "-"),
			 units__bytes(llabs(now - *before)).text);
	if (before)
		fprintf(out, " %10s", change);
	fprintf(out, "  %s\n", name);
}

void memory_table__print(FILE *out, const struct memory_event *now,
			 const struct memory_event *before)
{
	static const char *const names[MEMORY_PART_COUNT] = {
		[MEMORY_GC_HEAP] = "GC heap",	       [MEMORY_NATIVE] = "native",
		[MEMORY_CODE] = "JIT code and loader", [MEMORY_STACKS] = "thread stacks",
		[MEMORY_FILES] = "mapped files",       [MEMORY_TMPFS] = "shared memory and tmpfs",
	};

	fprintf(out, "%10s%s  PART\n", "RESIDENT", before ? "     CHANGE" : "");
	for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++)
		print_row(out, names[part], now->bytes[part], before ? &before->bytes[part] : NULL);
	print_row(out, "in all", now->rss_bytes, before ? &before->rss_bytes : NULL);
	if (now->swap_bytes > 0 || (before && before->swap_bytes > 0))
		print_row(out, "swapped out, besides", now->swap_bytes,
			  before ? &before->swap_bytes : NULL);
}
