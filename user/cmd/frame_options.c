#include "user/cmd/frame_options.h"

#include "user/capture/capture.h"

enum {
	OPTION_NATIVE = 0x100,
	OPTION_TIERS,
	OPTION_PLUMBING,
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

// NOLINTNEXTLINE(readability-non-const-parameter): argp's signature
static error_t parse_plumbing(int key, UNUSED char *arg, struct argp_state *state)
{
	if (key != OPTION_PLUMBING)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp_option plumbing_options[] = {
	{ "plumbing", OPTION_PLUMBING, NULL, 0,
	  "Show the frames that drive async methods, and what resumed them" },
	{},
};

const struct argp plumbing_argp = { plumbing_options, parse_plumbing };
