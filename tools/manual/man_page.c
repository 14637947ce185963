#include <string.h>

#include "tools/manual/manual.h"

static const char introduction[] =
	".SH NAME\n"
	"clrbpf \\- trace every .NET process on a Linux host\n"
	".SH SYNOPSIS\n"
	".B clrbpf\n"
	".I COMMAND\n"
	".RI [ OPTION ...]\n"
	".SH DESCRIPTION\n"
	"clrbpf shows the garbage collections, compiles, exceptions, locks and CPU time of .NET\n"
	"processes, through eBPF.\n"
	"They need no agent, no restart and no environment variable.\n"
	".PP\n"
	"Tracing needs root; reading a recording does not.\n"
	"Data goes to standard output, and status to standard error.\n";

static const char closing[] =
	".SH EXIT STATUS\n"
	".TP\n0\nDone. After \\fB\\-\\- \\fICOMMAND\\fR, the status is that command's.\n"
	".TP\n1\nFailed.\n"
	".TP\n2\nBad usage.\n"
	".TP\n3\n\\fBtriage\\fR found something.\n"
	".SH ENVIRONMENT\n"
	".TP\n.B CLRBPF_HOST\nThe host's name in recordings and pushed profiles.\n"
	".TP\n.B NO_COLOR\nTurns colour off.\n"
	".TP\n.BR SUDO_UID \", \" SUDO_GID\nWho owns the files that it writes.\n"
	".SH SEE ALSO\n"
	"The rest of the manual is in \\fIshare/doc/clrbpf\\fR.\n";

static void put_text(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr(".'", text[i]) && (i == 0 || text[i - 1] == '\n'))
			fputs("\\&", stdout);
		if (text[i] == '\\')
			fputs("\\e", stdout);
		else if (text[i] == '\'')
			fputs("\\(aq", stdout);
		else if (text[i] == '-')
			fputs("\\-", stdout);
		else
			putchar(text[i]);
	}
}

static void put(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	put_text(text, strlen(text));
	fputs(after, stdout);
}

/* As argp shows it: paragraphs, in which an indented line is kept as it is. */
static void put_prose(const char *text, size_t size)
{
	bool verbatim = false, new_paragraph = true;

	for (size_t at = 0, length; at < size; at += length + 1) {
		length = MIN(strcspn(text + at, "\n"), size - at);
		if (verbatim && text[at] != ' ')
			puts(".fi");
		if (length && new_paragraph)
			puts(".PP");
		if (!verbatim && text[at] == ' ')
			puts(".nf");
		verbatim = text[at] == ' ';
		new_paragraph = !length;
		put_text(text + at, length);
		if (length)
			putchar('\n');
	}
	if (verbatim)
		puts(".fi");
}

static void put_option(const struct argp_option *option)
{
	char letter = manual__letter(option);

	puts(option->flags & OPTION_ALIAS ? ".TQ" : ".TP");
	if (letter)
		printf("\\fB\\-%c\\fR%s", letter, option->name ? ", " : "");
	if (option->name)
		put("\\fB\\-\\-", option->name, "\\fR");
	if (option->arg && option->flags & OPTION_ARG_OPTIONAL)
		put("[=\\fI", option->arg, "\\fR]");
	else if (option->arg)
		put(" \\fI", option->arg, "\\fR");
	putchar('\n');
}

static void put_command(const struct command *command)
{
	const char *doc = command->argp->doc ?: command->summary, *meaning = NULL;
	size_t description_length = strcspn(doc, "\v");
	option_list options = manual__options(command);

	printf(".SS %s\n\\fBclrbpf %s\\fR [\\fIOPTION\\fR...]", command->name, command->name);
	put(command->argp->args_doc ? " " : "", command->argp->args_doc ?: "", "\n");
	put_prose(doc, description_length);
	for (size_t i = 0; i < options.count; i++) {
		put_option(options.items[i]);
		meaning = options.items[i]->doc ?: meaning;
		if (meaning &&
		    (i + 1 == options.count || !(options.items[i + 1]->flags & OPTION_ALIAS)))
			put("", meaning, "\n");
	}
	if (doc[description_length])
		put_prose(doc + description_length + 1, strlen(doc + description_length + 1));
	vec__free(&options);
}

void manual__man_page(void)
{
	printf(".TH CLRBPF 8 \"\" \"clrbpf %s\"\n%s", clrbpf_version, introduction);
	for (const struct command *const *command = commands; *command; command++) {
		put(".TP 12\n.B ", (*command)->name, "\n");
		put("", (*command)->summary, "\n");
	}
	puts(".SH COMMANDS");
	for (const struct command *const *command = commands; *command; command++)
		put_command(*command);
	fputs(closing, stdout);
}
