#include "user/capture/programs.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "base/log.h"
#include "base/text.h"
#include "user/capture/preflight.h"
#include "user/capture/tracer.h"

#include "clrbpf.skel.h"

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

int programs__map_fd(const struct capture *capture, const char *name)
{
	return bpf_object__find_map_fd_by_name(capture->bpf->obj, name);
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

static bool is_needed(const struct capture *capture, const struct tracer *tracer)
{
	return (capture->options->interest.subjects | capture->options->later_subjects) &
	       tracer__purposes(tracer, capture);
}

static void choose(const struct capture *capture, const char *const *names)
{
	for (; names && *names; names++)
		bpf_program__set_autoload(programs__find(capture, *names), true);
}

static void choose_programs(struct capture *capture)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, capture->bpf->obj)
	{
		const char *section = bpf_program__section_name(program);

		bpf_program__set_autoload(program, false);
		bpf_program__set_autoattach(program, text__starts_with(section, "tp_btf/") ||
							     text__starts_with(section, "raw_tp/"));
		if (capture->has_uprobe_multi && text__equal(section, "uprobe"))
			uprobes__expect_multi(program);
	}
	choose(capture, lifecycle_programs);
	if (capture->child.pid)
		choose(capture, (const char *const[]){ "on_rename", NULL });
	for_each_tracer(tracer, stream) {
		if (tracer->problem && is_needed(capture, tracer))
			capture->problems[stream] = tracer->problem(capture);
		if (!is_needed(capture, tracer) || capture->problems[stream])
			continue;
		choose(capture, (const char *const[]){ tracer->uprobe, NULL });
		choose(capture, tracer->programs);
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
	};
	programs__control(capture)->child_pid = capture->child.pid;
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

void programs__unload(struct capture *capture)
{
	for_each_tracer(tracer, stream)
		if (capture->bpf && tracer->close && is_needed(capture, tracer))
			tracer->close(capture);
	clrbpf_bpf__destroy(capture->bpf);
	capture->bpf = NULL;
}
