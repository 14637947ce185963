/* --native, --tiers and --plumbing: how finely stacks are told apart. */
#pragma once

#include <argp.h>

/* A child for a command's argp. Its input is a struct capture_options. */
extern const struct argp frame_options_argp;
/* Likewise. Its input is a bool. */
extern const struct argp plumbing_argp;
