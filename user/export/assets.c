#include "user/export/assets.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* clang-format off */
#define ASSETS(X) \
	X(page_css, "page.css") \
	X(dom_js, "dom.js") \
	X(theme_js, "theme.js") \
	X(table_js, "table.js") \
	X(method_table_js, "method_table.js") \
	X(units_js, "units.js") \
	X(call_tree_js, "call_tree.js") \
	X(flame_canvas_js, "flame_canvas.js") \
	X(flame_js, "flame.js") \
	X(flame_page_html, "flame_page.html") \
	X(flame_page_js, "flame_page.js")

#define EMBED(symbol, path) \
	extern const char asset_##symbol[]; \
	__asm__(".pushsection .rodata\n" \
		"asset_" #symbol ": .incbin \"user/export/web/" path "\"\n" \
		".byte 0\n" \
		".popsection");
#define LIST(symbol, path) { path, asset_##symbol },

ASSETS(EMBED)

static const struct {
	const char *name, *text;
} assets[] = { ASSETS(LIST) };
/* clang-format on */

const char *asset__text(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(assets); i++)
		if (!strcmp(assets[i].name, name))
			return assets[i].text;
	abort();
}
