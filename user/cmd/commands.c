#include "user/cmd/command.h"

#define COMMAND(name) extern const struct command name##_command;
#include "user/cmd/commands.def"
#undef COMMAND

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "user/cmd/commands.def"
	NULL,
};
