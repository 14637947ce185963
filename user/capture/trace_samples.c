/* CPU samples, and the two probes that tell which thread is collecting. */
#include "base/clock.h"
#include "user/capture/programs.h"
#include "user/capture/sample.h"
#include "user/capture/tracer.h"
#include "user/stack/unwinder.h"

static int sample_hz(const struct capture *capture)
{
	return capture->options->sample_hz ?: CAPTURE_SAMPLE_HZ;
}

static const char *sampling_problem(const struct capture *capture)
{
	return cpu_timers__problem(sample_hz(capture));
}

static int open_samples(struct capture *capture)
{
	return cpu_timers__open(&capture->sample_timers, programs__find(capture, "on_sample"),
				sample_hz(capture));
}

static void close_samples(struct capture *capture)
{
	cpu_timers__close(&capture->sample_timers);
}

/* The timers interrupt every CPU, so they run only while some process is being sampled. */
static void samples_turned(struct target *target, bool on)
{
	struct capture *capture = target->capture;

	if (on)
		target__prepare_to_unwind(target);
	if (on ? capture->sampled_targets++ == 0 : --capture->sampled_targets == 0)
		cpu_timers__turn(&capture->sample_timers, on);
}

static void on_sample(struct target *target, const struct wire_header *record)
{
	const struct wire_sample *sample = (const void *)record;
	struct event event = target__event(target, EVENT_SAMPLE, (int64_t)record->time);

	event.tid = record->tid;
	event.stack = sample__stack(target, sample, SAMPLE_ON_CPU);
	event.sample = (struct sample_event){
		.on_cpu = true,
		.weight_ns = (int64_t)sample->ran_ns ?: NS_PER_SEC / sample_hz(target->capture),
	};
	target__send(target, &event);
}

const struct tracer sample_tracer = {
	.subject = SUBJECT_CPU,
	.what = "sample",
	.why_stackless = "they came faster than clrbpf unwound them; a lower rate avoids that",
	.programs = (const char *const[]){ "on_sample", NULL },
	.problem = sampling_problem,
	.open = open_samples,
	.close = close_samples,
	.turned = samples_turned,
	.record = on_sample,
};

/* The runtime raises both events whatever its switches say. */
static void plan_collector(struct probe_plan *plan)
{
	probe_plan__add(plan, "GCSuspendEEBegin_V1", PROBE_SUSPEND_BEGIN);
	probe_plan__add(plan, "GCRestartEEBegin_V1", PROBE_RESTART_BEGIN);
}

static void collector_turned(struct target *target, bool on UNUSED)
{
	target->wire->collector_tid = 0;
}

const struct tracer collector_tracer = {
	.also_serves = SUBJECT_CPU | SUBJECT_OFF_CPU,
	.what = "collector",
	.uprobe = "on_collector",
	.plan = plan_collector,
	.turned = collector_turned,
};
