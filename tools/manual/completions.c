/* Completion for bash and zsh. What an option takes is judged by the name of its argument. */
#include <string.h>

#include "base/text.h"
#include "tools/manual/manual.h"

struct value_kind {
	const char *argument;
	const char *bash, *zsh;
};

static const struct value_kind value_kinds[] = {
	{ "FILE", "compopt -o default", "_files" },
	{ "PATH", "compopt -o default", "_files" },
	{ "DIR", "compopt -o dirnames", "_files -/" },
	{ "FOLDER", "compopt -o dirnames", "_files -/" },
	{ "PID", "words=$(cd /proc && echo [0-9]*)", "_pids" },
	{ "", ":", " " },
};

static const struct value_kind *kind_of(const char *argument)
{
	const struct value_kind *kind = value_kinds;

	while (!text__starts_with(argument, kind->argument))
		kind++;
	return kind;
}

static bool takes_file(const struct command *command)
{
	return command->argp->args_doc && strstr(command->argp->args_doc, "FILE");
}

/* An alias takes its argument and its meaning from the option before it. */
static const struct argp_option *original_of(const struct argp_option *option)
{
	while (option->flags & OPTION_ALIAS)
		option--;
	return option;
}

static void put_spellings(const struct argp_option *option, const char *separator)
{
	if (manual__letter(option))
		printf("-%c%s", manual__letter(option), option->name ? separator : "");
	if (option->name)
		printf("--%s", option->name);
}

static void put_bash_command(const struct command *command)
{
	option_list options = manual__options(command);

	printf("\t%s)\n\t\tcase $previous in\n", command->name);
	vec_for_each(option, &options) {
		const struct argp_option *original = original_of(*option);

		if (!original->arg || original->flags & OPTION_ARG_OPTIONAL)
			continue;
		fputs("\t\t", stdout);
		put_spellings(*option, " | ");
		printf(") %s ;;\n", kind_of(original->arg)->bash);
	}
	printf("\t\t*) %swords='--help",
	       takes_file(command) ? "compopt -o default; [[ $current == -* ]] && " : "");
	vec_for_each(option, &options) {
		putchar(' ');
		put_spellings(*option, " ");
	}
	puts("' ;;\n\t\tesac\n\t\t;;");
	vec__free(&options);
}

void manual__bash_completion(void)
{
	fputs("# shellcheck shell=bash\n"
	      "_clrbpf() {\n"
	      "\tlocal current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
	      "\tlocal command=${COMP_WORDS[1]} words='' i\n\n"
	      "\t# Bash makes three words of --name=value.\n"
	      "\t[[ $current == = ]] && current=\n"
	      "\t[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
	      "\t((COMP_CWORD == 1)) && command=help\n"
	      "\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
	      "\t\t[[ ${COMP_WORDS[i]} == -- ]] && command=--\n"
	      "\tdone\n\n"
	      "\tcase $command in\n"
	      "\t--)\n"
	      "\t\tcompopt -o default\n"
	      "\t\t[[ $previous == -- ]] && words=$(compgen -c -- \"$current\")\n"
	      "\t\t;;\n"
	      "\thelp) words='--help --version",
	      stdout);
	for (const struct command *const *command = commands; *command; command++)
		printf(" %s", (*command)->name);
	puts("' ;;");
	for (const struct command *const *command = commands; *command; command++)
		put_bash_command(*command);
	puts("\tesac\n"
	     "\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
	     "}\n"
	     "complete -F _clrbpf clrbpf");
}

/* For a place inside single quotes, within a specification of _arguments or _describe. */
static void put_zsh_text(const char *text)
{
	for (; text && *text; text++) {
		if (*text == '\'')
			fputs("'\\''", stdout);
		else if (strchr("[]:\\", *text))
			printf("\\%c", *text);
		else
			putchar(*text == '\n' ? ' ' : *text);
	}
}

static void put_zsh_option(const struct argp_option *option, const char *dashes, const char *name,
			   const char *joint)
{
	bool optional = option->flags & OPTION_ARG_OPTIONAL;

	printf(" \\\n\t\t'*%s%s%s%s[", dashes, name, option->arg ? joint : "",
	       optional && *joint == '=' ? "-" : "");
	put_zsh_text(option->doc);
	putchar(']');
	if (option->arg) {
		fputs(optional ? "::" : ":", stdout);
		put_zsh_text(option->arg);
		printf(":%s", kind_of(option->arg)->zsh);
	}
	putchar('\'');
}

static void put_zsh_command(const struct command *command)
{
	option_list options = manual__options(command);

	printf("%s)\n\t_arguments -s -S '--help[Show the options]'", command->name);
	vec_for_each(option, &options) {
		char letter[] = { manual__letter(*option), '\0' };

		if (*letter)
			put_zsh_option(original_of(*option), "-", letter, "+");
		if ((*option)->name)
			put_zsh_option(original_of(*option), "--", (*option)->name, "=");
	}
	printf("%s\n\t;;\n", takes_file(command) ? " \\\n\t\t'*:recording:_files'" : "");
	vec__free(&options);
}

void manual__zsh_completion(void)
{
	puts("#compdef clrbpf\n\nlocal -a subcommands=(");
	for (const struct command *const *command = commands; *command; command++) {
		printf("\t'%s:", (*command)->name);
		put_zsh_text((*command)->summary);
		puts("'");
	}
	puts(")\n"
	     "local dashes=${words[(i)--]}\n\n"
	     "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
	     "\t_describe command subcommands\n"
	     "\treturn\n"
	     "elif ((dashes < CURRENT)); then\n"
	     "\tshift dashes words\n"
	     "\t((CURRENT -= dashes))\n"
	     "\t_normal\n"
	     "\treturn\n"
	     "fi\n\n"
	     "shift words\n"
	     "((CURRENT--))\n"
	     "case $words[1] in");
	for (const struct command *const *command = commands; *command; command++)
		put_zsh_command(*command);
	puts("esac");
}
