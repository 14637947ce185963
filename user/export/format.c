#include "user/export/format.h"

#include <strings.h>

/* clang-format off */
const struct profile_format profile_formats[] = {
	{ "text", { ".txt" }, "text/plain; charset=utf-8",
	  .shows_notes = true, .write = text_table__write },
	{ "folded", { ".folded", ".collapsed" }, "text/plain; charset=utf-8",
	  .write = folded__write },
	{ "html", { ".html", ".htm" }, "text/html; charset=utf-8",
	  .shows_notes = true, .write = flame_page__write },
	{ "pprof", { ".pprof", ".pb.gz", ".pprof.gz" }, "application/octet-stream",
	  .binary = true, .write = pprof__write },
	{ "speedscope", { ".speedscope.json", ".speedscope", ".json" }, "application/json",
	  .write = speedscope__write },
	{},
};
/* clang-format on */

const struct profile_format *profile_format__named(const char *name)
{
	for (const struct profile_format *format = profile_formats; format->name; format++)
		if (!strcasecmp(format->name, name))
			return format;
	return NULL;
}

const struct profile_format *profile_format__for_path(const char *path)
{
	size_t length = strlen(path);

	for (const struct profile_format *format = profile_formats; format->name; format++)
		for (const char *const *end = format->extensions; *end; end++)
			if (length >= strlen(*end) &&
			    !strcasecmp(path + length - strlen(*end), *end))
				return format;
	return NULL;
}
