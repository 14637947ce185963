#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "base/text.h"
#include "usdt/switches.h"
#include "user/capture/leftovers.h"
#include "user/capture/preflight.h"
#include "user/capture/runtime_kind.h"
#include "user/capture/survey.h"
#include "user/capture/uprobes.h"
#include "user/cmd/session.h"
#include "user/proc/port_owner.h"
#include "user/serve/address.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,
	VERDICT_FAIL,
};

static PRINTF_LIKE(3, 4) void report(enum verdict verdict, const char *topic, const char *format,
				     ...)
{
	static const char *const labels[] = { "ok", "note", "FAIL" };
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printf("%-5s %-*s", labels[verdict], *text ? 15 : 0, topic);
	text__print(stdout, text);
	putchar('\n');
}

static bool check_host(void)
{
	struct utsname system;
	bool usable = true;

	if (uname(&system) == 0)
		report(VERDICT_OK, "kernel", "Linux %s on %s", system.release, system.machine);
	for (const struct host_check *check = host_checks; check->name; check++) {
		const struct problem *problem = check->run();

		if (!problem)
			report(VERDICT_OK, check->name, "%s", "");
		else
			report(check->is_fatal ? VERDICT_FAIL : VERDICT_NOTE, check->name, "%s %s",
			       problem->cause, problem->remedy);
		usable &= !problem || !check->is_fatal;
	}
	return usable;
}

static void keep_error(enum log_level level, const char *line, void *context)
{
	if (level == LOG_LEVEL_ERROR)
		process__set_text(context, line);
}

static void ignore_event(void *context UNUSED, const struct event *event UNUSED)
{
}

/* Really loads the programs, for a selector that no process can match. */
static bool check_programs(const char *topic, uint32_t subjects, enum verdict otherwise)
{
	struct selector nothing = { 0 };
	struct capture_options options = {
		.selector = &nothing,
		.interest.subjects = subjects,
		.no_write = true,
		.sample_hz = 1,
	};
	const char *error = NULL;
	struct source *source;

	selector__add(&nothing, SELECT_NAME, "/");
	log__set_sink(keep_error, &error);
	source = capture__open(&options, (struct event_sink){ ignore_event });
	if (source)
		source->ops->free(source);
	log__set_sink(NULL, NULL);

	report(source ? VERDICT_OK : otherwise, topic, "%s", error ?: "its BPF programs load");
	process__set_text(&error, NULL);
	selector__free(&nothing);
	return source != NULL;
}

static bool check_kernel(void)
{
	const uint32_t events =
		SUBJECT_GC | SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_ALLOC;

	if (!check_programs("events", events, VERDICT_FAIL))
		return false;
	check_programs("profiling", SUBJECT_CPU | SUBJECT_OFF_CPU | SUBJECT_THREADS, VERDICT_NOTE);
	check_programs("pause anatomy", SUBJECT_GC | SUBJECT_PAUSES, VERDICT_NOTE);
	if (uprobes__have_multi())
		report(VERDICT_OK, "attaching", "with uprobe_multi");
	else
		report(VERDICT_NOTE, "attaching",
		       "This kernel has no working uprobe_multi, so leaving takes seconds. "
		       "Linux 6.10, or 6.6.35, makes it quick.");
	return true;
}

/* A free port deserves a note too: an app that starts after serve would find it taken. */
static void check_port(void)
{
	struct port_owner owner;
	char state[64] = "is free";

	if (port_owner__find(&owner, DEFAULT_PORT))
		snprintf(state, sizeof(state), "is taken");
	if (owner.pid)
		snprintf(state, sizeof(state), "is taken by %s (%d)", owner.name, owner.pid);
	report(VERDICT_NOTE, "serve's port",
	       "%d %s. It is the default of OpenTelemetry's Prometheus exporter too: if an app "
	       "here uses that, give serve another with --listen.",
	       DEFAULT_PORT, state);
}

static const char *find_trouble(const struct process *process, struct runtime *runtime)
{
	struct process_memory memory;
	const char *trouble = NULL;

	if (process_memory__open(&memory, (pid_t)process->pid, O_RDONLY))
		return "its memory cannot be opened. Check for a security module that forbids "
		       "ptrace.";
	if (!switches__exist(runtime->image, &memory.memory, runtime->bias))
		trouble = "its runtime's switches were not found, so most events cannot be traced.";
	else if (leftovers__has_switches(process, runtime, memory.fd))
		trouble = "a killed clrbpf left its switches on. Run 'clrbpf restore'.";
	process_memory__close(&memory);
	return trouble;
}

static void check_process(void *context, const struct process *process, struct runtime *runtime)
{
	const char *trouble =
		process->traceable == true ? find_trouble(process, runtime) : process->reason;
	struct runtime_kind kind = runtime_kind__of((pid_t)process->pid, runtime);
	char *text = runtime_kind__describe(&kind);

	++*(size_t *)context;
	report(trouble ? VERDICT_NOTE : VERDICT_OK, "process", "%s (%" PRId64 "), %s%s%s",
	       process->name, process->pid, process->runtime ?: "unknown runtime",
	       trouble ? ": " : "", trouble ?: "");
	report(runtime_kind__trial(&kind) == TRIAL_REAL ? VERDICT_OK : VERDICT_NOTE, "  its kind",
	       "%s.", text);
	free(text);
}

static const struct argp doctor_argp = {
	.doc = "Check what works on this host, and say how to fix the rest. It changes nothing."
	       "\vExamples:\n"
	       "  sudo clrbpf doctor\n"
	       "  sudo clrbpf doctor -p 1234",
	.children = (const struct argp_child[]){ { &selector_argp }, { 0 } },
};

static int run_doctor(int argc, char **argv)
{
	struct session_options options = { 0 };
	size_t processes = 0;
	bool usable;

	command__parse(&doctor_argp, argc, argv, &options);
	usable = check_host() && check_kernel();
	if (usable)
		check_port();
	fflush(stdout);
	usable = usable && survey__each(&options.selector, check_process, &processes);
	if (usable && !processes)
		report(VERDICT_NOTE, "process", "No %s.NET process is running.",
		       options.selector.terms.count ? "matching " : "");
	session_options__free(&options);
	return usable ? STATUS_DONE : STATUS_FAILED;
}

const struct command doctor_command = { "doctor",
					"What works on this host, and how to fix the rest",
					&doctor_argp, run_doctor };
