#include "user/cmd/line_options.h"

#include <sys/stat.h>

#include "user/model/location.h"

enum {
	KEY_LINES = 0x1300,
	KEY_SYMBOLS,
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct line_options *lines = state->input;
	struct stat info;

	switch (key) {
	case KEY_LINES:
		lines->scope = LINES_EVERYWHERE;
		return 0;
	case KEY_SYMBOLS:
		if (lines->symbols)
			option__refuse(state, "--symbols", text, "only one folder is expected");
		if (stat(text, &info) != 0 || !S_ISDIR(info.st_mode))
			option__refuse(state, "--symbols", text, "expected a folder");
		lines->symbols = text;
		lines->scope = MAX(lines->scope, LINES_IN_APP);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ .doc = "Source lines:", .group = 13 },
	{ "lines", KEY_LINES, NULL, 0, "Show the file and line of each frame in a stack" },
	{ "symbols", KEY_SYMBOLS, "DIR", 0, "Also look for PDBs and native debug files in DIR" },
	{},
};

const struct argp line_options_argp = { options, parse_option };
