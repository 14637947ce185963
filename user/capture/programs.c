#include "user/capture/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/capture/architecture.h"
#include "user/capture/preflight.h"
#include "user/capture/tracer.h"

#include "clrbpf.skel.h"

/* A tracepoint that was just detached takes an RCU grace period to attach: tens of milliseconds. */
#define UNUSED_HOOKS_KEPT_NS (2 * NS_PER_SEC)

static const char *const lifecycle_programs[] = {
	"on_new_task", "on_exec", "on_exit", "on_signal", "on_oom_kill", NULL,
};

static PRINTF_LIKE(2, 0) int print_libbpf(enum libbpf_print_level level, const char *format,
					  va_list arguments)
{
	char *text = NULL, *rest, *line;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
		return 0;
	for (rest = text; (line = strsep(&rest, "\n"));)
		if (*line)
			log__debug("%s", line);
	free(text);
	return 0;
}

struct bpf_program *programs__find(const struct capture *capture, const char *name)
{
	return bpf_object__find_program_by_name(capture->bpf->obj, name);
}

struct bpf_map *programs__map(const struct capture *capture, const char *name)
{
	return bpf_object__find_map_by_name(capture->bpf->obj, name);
}

int programs__map_fd(const struct capture *capture, const char *name)
{
	return bpf_object__find_map_fd_by_name(capture->bpf->obj, name);
}

int programs__iterate(const struct bpf_link *link, void *item, size_t size,
		      void (*visit)(void *context, const void *item), void *context)
{
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -errno, err = MIN(fd, 0);
	size_t filled = 0;
	ssize_t got;

	/* The kernel breaks off after a million objects without output, with EAGAIN. */
	while (!err && (got = read(fd, (char *)item + filled, size - filled))) {
		if (got < 0)
			err = errno == EAGAIN || errno == EINTR ? 0 : -errno;
		else if (!(filled = (filled + got) % size) && visit)
			visit(context, item);
	}
	close_fd(&fd);
	return err;
}

int programs__run_iterator(const struct bpf_link *link)
{
	return programs__iterate(link, &(char){ 0 }, 1, NULL, NULL);
}

const struct wire_config *programs__config(const struct capture *capture)
{
	return (const struct wire_config *)&capture->bpf->rodata->config;
}

struct wire_control *programs__control(const struct capture *capture)
{
	return &capture->bpf->bss->control;
}

struct wire_shape *programs__shapes(const struct capture *capture)
{
	return capture->bpf->bss->shapes;
}

void programs__send_thread_exits(const struct capture *capture, uint32_t shape)
{
	capture->bpf->bss->thread_exit_shape = shape;
}

struct wire_target *programs__target(const struct capture *capture, uint32_t slot)
{
	return &capture->bpf->bss->targets[slot];
}

const char *programs__name_kernel_address(void *capture, uint64_t address)
{
	struct clrbpf_bpf *bpf = ((struct capture *)capture)->bpf;
	char *name = bpf->bss->kernel_name;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));

	if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.name_kernel_address), &run) ||
	    run.retval || text__starts_with(name, "0x"))
		return NULL;
	name[strcspn(name, " ")] = '\0';
	return architecture__native_alias(name);
}

static bool is_needed(const struct capture *capture, const struct tracer *tracer)
{
	return (capture->options->interest.subjects | capture->options->later_subjects) &
	       tracer__purposes(tracer, capture);
}

static bool is_attached_later(const struct capture *capture, const struct tracer *tracer)
{
	return tracer__attaches_itself(tracer, capture) ||
	       !(capture->options->interest.subjects & tracer__purposes(tracer, capture));
}

static bool is_tracepoint(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);

	return text__starts_with(section, "tp_btf/") || text__starts_with(section, "raw_tp/") ||
	       text__starts_with(section, "fentry/") || text__starts_with(section, "fexit/");
}

static const char *const *programs_of(const struct tracer *tracer)
{
	return tracer->choose_programs ? tracer->choose_programs() : tracer->programs;
}

static void choose(const struct capture *capture, const char *const *names, bool attach_now)
{
	for (; names && *names; names++) {
		struct bpf_program *program = programs__find(capture, *names);

		bpf_program__set_autoload(program, true);
		if (attach_now && is_tracepoint(program))
			bpf_program__set_autoattach(program, true);
	}
}

static const char *problem_of(const struct capture *capture, const struct tracer *tracer)
{
	const char *problem = architecture__problem(tracer->subject);

	return problem || !tracer->problem ? problem : tracer->problem(capture);
}

static void choose_programs(struct capture *capture)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, capture->bpf->obj)
	{
		const char *section = bpf_program__section_name(program);

		bpf_program__set_autoload(program, false);
		bpf_program__set_autoattach(program, false);
		if (capture->has_uprobe_multi && text__equal(section, "uprobe"))
			uprobes__expect_multi(program);
	}
	choose(capture, lifecycle_programs, true);
	bpf_program__set_autoload(capture->bpf->progs.name_kernel_address, true);
	if (capture->child.pid)
		choose(capture, (const char *const[]){ "on_rename", NULL }, true);
	for_each_tracer(tracer, stream) {
		if (is_needed(capture, tracer))
			capture->problems[stream] = problem_of(capture, tracer);
		if (!is_needed(capture, tracer) || capture->problems[stream])
			continue;
		choose(capture, (const char *const[]){ tracer->uprobe, NULL }, false);
		choose(capture, programs_of(tracer), !is_attached_later(capture, tracer));
	}
}

/* Where there is more to trace, each problem becomes an EVENT_LOST. */
static bool can_trace_anything(const struct capture *capture)
{
	for_each_tracer(tracer, stream) {
		if (capture->problems[stream] && !capture->options->later_subjects &&
		    tracer->subject == capture->options->interest.subjects) {
			log__error("Cannot trace: %s.", capture->problems[stream]);
			return false;
		}
	}
	return true;
}

static void explain_failure(int err)
{
	if (err == -EPERM)
		log__error("The kernel forbids loading BPF programs here, as seccomp, a security "
			   "module or lockdown can. Run clrbpf on the host, or in a privileged "
			   "container.");
	else if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_task_pt_regs, NULL) == 0)
		log__error("This kernel lacks BPF features that clrbpf needs. Use Linux 5.15 or "
			   "later.");
	else
		log__error("The kernel refused clrbpf's BPF programs: %s. Run again with --verbose "
			   "to see why.",
			   strerror(-err));
}

/* The coarse clocks move once a jiffy. */
static uint32_t jiffy_ns(void)
{
	struct timespec step = { 0 };

	clock_getres(CLOCK_MONOTONIC_COARSE, &step);
	return step.tv_nsec;
}

/* Most of a run's resident memory is this ring, which is mapped twice. */
static uint32_t ring_size(const struct capture *capture)
{
	for_each_tracer(tracer, stream)
		if (is_needed(capture, tracer))
			return capture->options->has_few_records ? EVENT_RING_SIZE / 4
								 : EVENT_RING_SIZE;
	return getpagesize();
}

bool programs__load(struct capture *capture)
{
	int err;

	libbpf_set_print(print_libbpf);
	capture->has_uprobe_multi = !capture->options->perf_uprobes && uprobes__have_multi();
	capture->bpf = clrbpf_bpf__open();
	if (!capture->bpf) {
		explain_failure(-errno);
		return false;
	}

	capture->bpf->rodata->config = (struct wire_config){
		.pid_namespace = preflight__pid_namespace(),
		.no_messages = capture->options->no_messages,
		.jiffy_ns = jiffy_ns(),
		.page_size = getpagesize(),
	};
	programs__control(capture)->child_pid = capture->child.pid;
	bpf_map__set_max_entries(capture->bpf->maps.events, ring_size(capture));
	choose_programs(capture);
	if (!can_trace_anything(capture))
		return false;

	err = clrbpf_bpf__load(capture->bpf) ?: clrbpf_bpf__attach(capture->bpf);
	for_each_tracer(tracer, stream)
		if (!err && tracer->open && is_needed(capture, tracer) &&
		    !capture->problems[stream])
			err = tracer->open(capture);
	if (err)
		explain_failure(err);
	return !err;
}

static void detach_late_hooks(struct late_hooks *hooks)
{
	vec_for_each(link, &hooks->links)
		bpf_link__destroy(*link);
	vec__free(&hooks->links);
}

bool programs__retain(struct capture *capture, int stream)
{
	struct late_hooks *hooks = &capture->late_hooks[stream];

	if (hooks->users++ || hooks->links.count || !is_attached_later(capture, tracers[stream]))
		return true;
	for (const char *const *names = programs_of(tracers[stream]); names && *names; names++) {
		struct bpf_program *program = programs__find(capture, *names);
		struct bpf_link *link;

		if (!is_tracepoint(program))
			continue;
		link = bpf_program__attach(program);
		if (!link) {
			hooks->users--;
			detach_late_hooks(hooks);
			return false;
		}
		vec__push(&hooks->links, link);
	}
	return true;
}

void programs__release(struct capture *capture, int stream)
{
	capture->late_hooks[stream].users--;
	capture->late_hooks[stream].released_at = clock__monotonic();
}

void programs__detach_unused(struct capture *capture)
{
	for (int stream = 0; stream < STREAM_COUNT; stream++) {
		struct late_hooks *hooks = &capture->late_hooks[stream];

		if (!hooks->users &&
		    clock__monotonic() - hooks->released_at >= UNUSED_HOOKS_KEPT_NS)
			detach_late_hooks(hooks);
	}
}

void programs__unload(struct capture *capture)
{
	for (int stream = 0; stream < STREAM_COUNT; stream++)
		detach_late_hooks(&capture->late_hooks[stream]);
	for_each_tracer(tracer, stream)
		if (capture->bpf && tracer->close && is_needed(capture, tracer))
			tracer->close(capture);
	clrbpf_bpf__destroy(capture->bpf);
	capture->bpf = NULL;
}
