#include "user/cmd/frame_options.h"

#include "user/capture/capture.h"

enum {
	OPTION_NATIVE = 0x100,
	OPTION_TIERS,
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp's signature
static error_t parse_option(int key, UNUSED char *arg, struct argp_state *state)
{
	struct capture_options *capture = state->input;

	if (key == OPTION_NATIVE)
		capture->native_frames = true;
	else if (key == OPTION_TIERS)
		capture->tier_frames = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "native", OPTION_NATIVE, NULL, 0, "Show every frame of a library without symbols" },
	{ "tiers", OPTION_TIERS, NULL, 0, "Keep the JIT tiers of a method apart" },
	{},
};

const struct argp frame_options_argp = { options, parse_option };
