/* --lines and --symbols, into a struct line_options. A command sets its own scope before them. */
#pragma once

#include "user/cmd/command.h"

extern const struct argp line_options_argp;
