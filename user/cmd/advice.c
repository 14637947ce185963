#include "user/cmd/advice.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/globs.h"
#include "base/log.h"
#include "base/text.h"

struct advice {
	const char *words; /* a list of globs */
	const char *text;
};

/* clang-format off */
static const struct advice for_commands[] = {
	{ "replay,analyze,*.clrbpf",
	  "Every view reads a recording with -i, as in 'clrbpf triage -i FILE'." },
	{ "trace,collect,collect-linux",
	  "Type 'clrbpf record -p PID -d 30 -o FILE' for a trace to keep, 'clrbpf profile -p PID' "
	  "for CPU time, or 'clrbpf events' for the runtime's events." },
	{ "dump",
	  "clrbpf makes no dump: it reads the running process. Type 'clrbpf heap', 'clrbpf stack', "
	  "'clrbpf awaits' or 'clrbpf inspect', with -p PID." },
	{ "gcdump,dumpheap,gcroot,objsize,gcheapstat,eeheap,gchandles,memory",
	  "Type 'clrbpf heap -p PID'. With --type NAME it shows who holds a type." },
	{ "threads,thread,stacks,clrstack,clrthreads,pstacks,parallelstacks",
	  "Type 'clrbpf stack -p PID'." },
	{ "dumpasync,tasks,async,await", "Type 'clrbpf awaits -p PID'." },
	{ "dumpobj,dumparray,do", "Type 'clrbpf inspect -p PID NAME', or give an address." },
	{ "syncblk,lock,contention", "Type 'clrbpf locks', or 'clrbpf stack' for who waits now." },
	{ "dumpexceptions,printexception,pe,exception", "Type 'clrbpf exceptions --stacks'." },
	{ "dumphttp,dumprequests,request", "Type 'clrbpf requests -p PID'." },
	{ "monitor,counter,metrics,threadpool,timerinfo,finalizequeue",
	  "Type 'clrbpf counters' or 'clrbpf top', or 'clrbpf serve' to run all the time." },
	{ "convert", "Type 'clrbpf export FILE --format speedscope', or perfetto, pprof or csv." },
	{ "topN,cpu,flame,flamegraph",
	  "Type 'clrbpf profile --top 20', or 'clrbpf profile -o cpu.html' for a flame graph." },
	{ "list,list-profiles,processes",
	  "Type 'clrbpf ps' for the processes, or 'clrbpf events --list' for the events." },
	{},
};

static const struct advice for_verbs[] = {
	{ "collect", "leave that word out; 'clrbpf record' keeps what is traced in a file" },
	{ "monitor,report", "leave that word out" },
	{ "ps,list", "'clrbpf ps' lists the processes" },
	{ "topN", "type 'clrbpf profile -i FILE --top 20'" },
	{},
};

static const struct advice for_formats[] = {
	{ "svg,png", "for a flame graph use -o FILE.html; flamegraph.pl makes an SVG of -o FILE.folded" },
	{ "nettrace,netperf,etl",
	  "clrbpf keeps traces in its own format: 'clrbpf record -o FILE.clrbpf'. "
	  "'clrbpf export FILE --format nettrace' converts one" },
	{ "gcdump,dmp", "clrbpf keeps looks at a heap in its own format: "
	  "'clrbpf record --with heap -o FILE.clrbpf'" },
	{ "chromium", "'clrbpf export FILE --format perfetto' writes that format from a recording" },
	{},
};

static const struct advice for_options[] = {
	{ "-n,--name", "Give a process id; 'clrbpf ps --name NAME' finds it." },
	{ "-o,--output", "Redirect stdout, or make a recording with 'clrbpf record -o FILE'." },
	{ "--format",
	  "Views have --json, and 'clrbpf export FILE --format csv' converts a recording." },
	{ "--refresh-interval,--interval",
	  "Counters come each second. For longer steps type 'clrbpf top --batch --interval 5s'." },
	{ "--counters,--maxHistograms,--maxTimeSeries,--showDeltas",
	  "'clrbpf counters' shows all the runtime's counters, and cannot see an app's own meters." },
	{ "--providers,--clrevents,--clreventlevel", "'clrbpf events' takes it." },
	{ "--profile",
	  "For cpu-sampling type 'clrbpf profile'; for thread-time, 'clrbpf profile --wall'; for "
	  "gc-collect, 'clrbpf gc'; for gc-verbose, 'clrbpf alloc'; for database, 'clrbpf peers'." },
	{ "--top,--number", "'clrbpf profile' and 'clrbpf heap' take --top N, and -i FILE." },
	{ "--inclusive", "'clrbpf profile' shows both: SELF is exclusive, and TOTAL inclusive." },
	{ "--stopping-event-*", "'clrbpf triage --until CONDITION -o FILE' waits for something." },
	{ "--diagnostic-port,--dport,--dsrouter",
	  "clrbpf uses no diagnostics port. Run it on the host, with -p, --name, --container or --pod." },
	{ "--buffersize,--buffering-mode,--rundown,--resume-runtime,--show-child-io,--report-type",
	  "Leave it out: clrbpf has no need of it." },
	{ "--crashreport", "'clrbpf triage --until crash -o FILE' keeps what led to a crash." },
	{ "-v,--diag", "Type --verbose." },
	{},
};
/* clang-format on */

static const char *find(const struct advice *table, const char *word)
{
	while (table->words && !globs__match(table->words, word))
		table++;
	return table->text;
}

const char *advice__for_command(const char *word)
{
	static const struct advice same_name[] = {
		{ "dotnet-counters", "Type 'clrbpf counters' or 'clrbpf top'." },
		{ "dotnet-stack", "Type 'clrbpf stack -p PID'." },
		{},
	};
	size_t prefix = text__starts_with(word, "dotnet-") ? strlen("dotnet-") : 0;

	return find(same_name, word) ?: find(for_commands, word + prefix);
}

const char *advice__for_verb(const char *word)
{
	return find(for_verbs, word);
}

const char *advice__for_format(const char *name, const char *path)
{
	const char *dot = strrchr(path, '.');

	return find(for_formats, name ?: dot ? dot + 1 : NULL);
}

/* As getopt sees it: a long option may be cut short. */
static bool has_option(const struct argp *argp, const char *word)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->name || option->key || option->doc); option++)
		if (word[1] == '-' ? option->name && text__starts_with(option->name, word + 2)
				   : option->key == word[1])
			return true;
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		if (has_option(child->argp, word))
			return true;
	return false;
}

bool advice__on_options(const struct argp *argp, int argc, char **argv)
{
	const char *text = NULL;

	for (int i = 1; !text && i < argc && !text__equal(argv[i], "--"); i++) {
		char *word = xstrndup(argv[i], strcspn(argv[i], "=:"));

		/* Globs ignore case, but -V is not -v. */
		text = word[0] == '-' && isupper((unsigned char)word[1]) ? NULL
									 : find(for_options, word);
		if (text && has_option(argp, word))
			text = NULL;
		if (text)
			log__error("'%s' has no option '%s'. %s", argv[0], word, text);
		free(word);
	}
	return text;
}
