#include "user/cmd/command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "user/cmd/advice.h"

void command__parse(const struct argp *argp, int argc, char **argv, void *input)
{
	argp_err_exit_status = STATUS_BAD_USAGE;
	if (advice__on_options(argp, argc, argv))
		exit(STATUS_BAD_USAGE);
	/* In order, so that a parser can tell what stands before "--" from what follows it. */
	if (argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, input))
		exit(STATUS_BAD_USAGE);
}

void option__refuse(struct argp_state *state, const char *name, const char *text,
		    const char *problem)
{
	char shown[128];

	argp_error(state, "%s '%s': %s", name, text__printable(shown, sizeof(shown), text),
		   problem);
}

int64_t option__duration(struct argp_state *state, const char *name, const char *text,
			 int64_t bare_ns)
{
	int64_t ns = 0;

	if (units__parse_duration(text, bare_ns, &ns))
		option__refuse(
			state, name, text,
			strchr(text, ':') && strchr(text, ':') == strrchr(text, ':')
				? "that could be hours or minutes; write hh:mm:ss, or 1m30s"
				: "expected a duration, such as 500ms, 1.5s, 2m or 00:02:00");
	return ns;
}

int64_t option__threshold(struct argp_state *state, const char *name, const char *text)
{
	int64_t ns = option__duration(state, name, text, NS_PER_SEC);

	if (ns >= NS_PER_SEC && !text[strspn(text, "0123456789. ")])
		log__warn("%s %s means seconds; for milliseconds write %sms", name, text, text);
	return ns;
}

int64_t option__bytes(struct argp_state *state, const char *name, const char *text)
{
	int64_t bytes = 0;

	if (units__parse_bytes(text, &bytes))
		option__refuse(state, name, text, "expected a size, such as 512K, 100MB or 1.5GiB");
	return bytes;
}

int64_t option__int(struct argp_state *state, const char *name, const char *text, int64_t min,
		    int64_t max)
{
	int64_t value = min;
	char problem[96];

	snprintf(problem, sizeof(problem), "expected a whole number from %" PRId64 " to %" PRId64,
		 min, max);
	if (units__parse_int(text, min, max, &value))
		option__refuse(state, name, text, problem);
	return value;
}

double option__percent(struct argp_state *state, const char *name, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	end += strspn(end, " ");
	end += *end == '%';
	if (end == text || *end || !(percent > 0 && percent <= 10000))
		option__refuse(state, name, text,
			       "expected a percentage of one core, such as 5 or 0.5%");
	return percent;
}

bool option__is_number(const char *text)
{
	return !text[strspn(text, "0123456789+-. ")];
}
