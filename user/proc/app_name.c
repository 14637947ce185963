#include "user/proc/app_name.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define NAME_LENGTH_LIMIT 128
#define DELETED_SUFFIX " (deleted)"

struct arguments {
	const char *at, *end;
};

/* Programs that run the app which their command line names. */
static const char *const launchers[] = { "dotnet", "corerun", "mono", "mono-sgen", "mono-boehm" };

/* Their options whose value is the next argument, and could be mistaken for the app. */
static const char *const options_with_value[] = {
	"--additionalprobingpath",
	"--additional-deps",
	"--depsfile",
	"--runtimeconfig",
	"--fx-version",
	"--roll-forward",
	"--roll-forward-on-no-candidate-fx",
	"--config",
	"--clr-path",
	"--property",
	"-c",
	"-p",
};

static const char *next_argument(struct arguments *arguments)
{
	const char *argument = arguments->at;

	if (argument >= arguments->end)
		return NULL;
	arguments->at += strlen(argument) + 1;
	return argument;
}

static bool is_one_of(const char *text, const char *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(text, list[i]) == 0)
			return true;
	return false;
}

static bool cut_suffix(char *name, const char *suffix)
{
	size_t length = strlen(name), suffix_length = strlen(suffix);
	bool found = length > suffix_length && !strcasecmp(name + length - suffix_length, suffix);

	if (found)
		name[length - suffix_length] = '\0';
	return found;
}

static char *file_name(const char *path)
{
	char *name = xstrndup(basename(path), NAME_LENGTH_LIMIT);

	cut_suffix(name, DELETED_SUFFIX);
	return name;
}

/* "dotnet exec --depsfile x App.dll" is App, and a command of the SDK is "dotnet build". */
static char *launched_app(const char *launcher, struct arguments *arguments)
{
	const char *argument;
	char *name, *command;

	while ((argument = next_argument(arguments))) {
		if (is_one_of(argument, options_with_value, ARRAY_SIZE(options_with_value)))
			next_argument(arguments);
		else if (argument[0] && argument[0] != '-' && strcmp(argument, "exec") != 0)
			break;
	}
	if (!argument)
		return xstrdup(launcher);
	name = file_name(argument);
	if (cut_suffix(name, ".dll") || cut_suffix(name, ".exe"))
		return name;
	command = xasprintf("%s %s", launcher, name);
	free(name);
	return command;
}

bool app_name__is_emulator(const char *executable)
{
	return text__starts_with(basename(executable), "qemu-") ||
	       strcmp(basename(executable), "rosetta") == 0;
}

/* The kernel ran these, and they the real program. */
static bool is_interpreter(const char *path)
{
	return app_name__is_emulator(path) || text__starts_with(basename(path), "ld-linux") ||
	       text__starts_with(basename(path), "ld-musl");
}

/* Skips an interpreter and its options. Under binfmt_misc the command line may not show it. */
static const char *interpreted_program(const char *first, struct arguments *arguments)
{
	const char *argument;

	if (!is_interpreter(first))
		return first;
	while ((argument = next_argument(arguments)) && argument[0] == '-')
		if (strcmp(argument, "--") != 0 && !strchr(argument, '='))
			next_argument(arguments);
	return argument ?: first;
}

char *app_name__find(const char *executable, const char *arguments, size_t length)
{
	struct arguments rest = { arguments, arguments + length };
	const char *first = next_argument(&rest) ?: "";
	char *name = file_name(executable[0] ? executable : first), *app;

	if (is_interpreter(name)) {
		free(name);
		name = file_name(interpreted_program(first, &rest));
	}
	if (is_one_of(name, launchers, ARRAY_SIZE(launchers))) {
		app = launched_app(name, &rest);
		free(name);
		return app;
	}
	if (name[0])
		return name;
	free(name);
	return NULL;
}
