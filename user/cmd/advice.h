/* What to type in place of a word from another tool, Microsoft's dotnet-* tools above all. */
#pragma once

#include <argp.h>

#include "base/util.h"

/* Each returns a sentence, or NULL if it does not know the word. */
const char *advice__for_command(const char *word);
/* A word such as "collect", which those tools take after their own name. */
const char *advice__for_verb(const char *word);
/* A format that clrbpf does not write, by its name or as the extension of @path. */
const char *advice__for_format(const char *name, const char *path);

/* Logs what to type and is true if @argv has such a tool's option, and @argp does not. */
bool advice__on_options(const struct argp *argp, int argc, char **argv);
