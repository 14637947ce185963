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

/* The length of the longest of @extensions that @path ends in, or 0. */
static size_t match_extension(const char *const *extensions, const char *path)
{
	size_t length = strlen(path), longest = 0;

	for (; *extensions; extensions++) {
		size_t wanted = strlen(*extensions);

		if (length >= wanted && !strcasecmp(path + length - wanted, *extensions))
			longest = MAX(longest, wanted);
	}
	return longest;
}

const struct profile_format *profile_format__for_path(const char *path)
{
	for (const struct profile_format *format = profile_formats; format->name; format++)
		if (match_extension(format->extensions, path))
			return format;
	return NULL;
}

const struct event_format *event_format__find(const char *name, const char *path)
{
	static const struct event_format *const formats[] = { &perfetto_format, &csv_format,
							      &nettrace_format };
	/* A name that ends in .json is Perfetto's, unless it ends in .speedscope.json. */
	const struct profile_format *rival = profile_format__for_path(path);
	size_t needed = rival ? match_extension(rival->extensions, path) : 1;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (name ? !strcasecmp(formats[i]->name, name)
			 : match_extension(formats[i]->extensions, path) >= needed)
			return formats[i];
	return NULL;
}
