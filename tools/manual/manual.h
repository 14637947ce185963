/* Writes documents to stdout from the tables that the program itself runs on. */
#pragma once

#include "base/vec.h"
#include "user/cmd/command.h"

typedef VEC(const struct argp_option *) option_list;

/* The options that the help of @command shows, those of its children included. Free the list. */
option_list manual__options(const struct command *command);
/* The letter of @option, or 0. */
char manual__letter(const struct argp_option *option);

void manual__man_page(void);
void manual__bash_completion(void);
void manual__zsh_completion(void);
void manual__event_reference(void);
