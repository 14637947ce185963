#include "user/export/assets.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define ASSET(symbol, name, path)                                                                  \
	extern const char asset_##symbol[];                                                        \
	__asm__(".pushsection .rodata\n"                                                           \
		"asset_" #symbol ": .incbin \"" path "\"\n"                                        \
		".byte 0\n"                                                                        \
		".popsection");
#include "asset_list.h"
#undef ASSET

static const struct {
	const char *name, *text;
} assets[] = {
#define ASSET(symbol, name, path) { name, asset_##symbol },
#include "asset_list.h"
};

const char *asset__text(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(assets); i++)
		if (!strcmp(assets[i].name, name))
			return assets[i].text;
	abort();
}
