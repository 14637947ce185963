#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "tools/manual/manual.h"

static void collect(option_list *list, const struct argp *argp)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->name || option->key || option->doc || option->group); option++)
		if ((option->name || option->key) &&
		    !(option->flags & (OPTION_HIDDEN | OPTION_DOC)))
			vec__push(list, option);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		collect(list, child->argp);
}

option_list manual__options(const struct command *command)
{
	option_list list = { 0 };

	collect(&list, command->argp);
	return list;
}

char manual__letter(const struct argp_option *option)
{
	return (char)(option->key > 0 && option->key < CHAR_MAX && isgraph(option->key)
			      ? option->key
			      : 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(void);
	} documents[] = {
		{ "man", manual__man_page },
		{ "bash", manual__bash_completion },
		{ "zsh", manual__zsh_completion },
		{ "events", manual__event_reference },
	};

	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(documents); i++) {
		if (!text__equal(argv[1], documents[i].name))
			continue;
		documents[i].write();
		return fflush(stdout) || ferror(stdout) ? STATUS_FAILED : STATUS_DONE;
	}
	fputs("Usage: clrbpf-manual man|bash|zsh|events\n", stderr);
	return STATUS_BAD_USAGE;
}
