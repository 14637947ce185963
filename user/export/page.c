/*
 * A page names its style sheets, scripts and data on lines of their own, and each is replaced by
 * what it names. Modules are joined into one, each after those that it imports, so the names at
 * their top level must differ.
 */
#include "user/export/page.h"

#include <string.h>

#include "base/text.h"
#include "user/export/assets.h"
#include "user/export/numbering.h"

static void write_module(FILE *out, const char *name, struct numbering *written)
{
	const char *text = asset__text(name), *import;
	char imported[64];

	if (numbering__find(written, name, strlen(name)) >= 0)
		return;
	numbering__of_text(written, name);
	while ((import = strstr(text, "\nimport ")) &&
	       sscanf(import, "%*[^\"]\"./%63[^\"]", imported) == 1) {
		write_module(out, imported, written);
		text = strchrnul(import, ';') + 1;
	}
	fputs(text, out);
}

void page__write(FILE *out, const char *name,
		 void (*write_data)(struct json *json, const void *context), const void *context)
{
	struct numbering written = {};
	struct json json = { out };
	char path[64];

	for (const char *line = asset__text(name), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		line += strspn(line, "\t");
		if (sscanf(line, "<link rel=\"stylesheet\" href=\"%63[^\"]", path) == 1) {
			fprintf(out, "<style>\n%s</style>\n", asset__text(path));
		} else if (sscanf(line, "<script src=\"%63[^\"]", path) == 1) {
			fprintf(out, "<script>\n%s</script>\n", asset__text(path));
		} else if (sscanf(line, "<script type=\"text/plain\" src=\"%63[^\"]", path) == 1) {
			fprintf(out, "<!--\n%s\n-->\n", asset__text(path)); /* a licence */
		} else if (sscanf(line, "<script type=\"module\" src=\"%63[^\"]", path) == 1) {
			fputs("<script type=\"module\">\n", out);
			write_module(out, path, &written);
			fputs("</script>\n", out);
		} else if (text__starts_with(line, "<script id=\"data\"")) {
			fputs("<script id=\"data\" type=\"application/json\">", out);
			json__begin_object(&json, NULL);
			write_data(&json, context);
			json__end_object(&json);
			fputs("</script>\n", out);
		} else {
			fwrite(line, 1, end + 1 - line, out);
		}
	}
	numbering__free(&written);
}
