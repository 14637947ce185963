#include "user/capture/cpu_timers.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Not the cycle counter: that stands still while a CPU idles, and the kernel then shortens its
 * period to keep the rate up, so a sample would stand for an unknown time.
 */
static int open_timer(int cpu, int hz)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_freq = hz,
		.freq = true,
		.disabled = true,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

const char *cpu_timers__problem(int hz)
{
	int fd = open_timer(sched_getcpu(), hz);

	if (fd == -EINVAL)
		return "the sampling rate is above the sysctl kernel.perf_event_max_sample_rate; "
		       "lower the one or raise the other";
	if (fd < 0)
		return "the kernel refuses perf_event_open, as seccomp or the lack of CAP_PERFMON "
		       "makes it; run clrbpf as root on the host, or in a privileged container";
	close(fd);
	return NULL;
}

int cpu_timers__open(struct cpu_timers *timers, const struct bpf_program *program, int hz)
{
	int cpus = libbpf_num_possible_cpus();

	for (int cpu = 0; cpu < cpus; cpu++) {
		int fd = open_timer(cpu, hz);

		if (fd == -ENODEV) /* offline */
			continue;
		if (fd < 0)
			return fd;
		vec__push(&timers->fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)))
			return -errno;
	}
	return MIN(cpus, 0);
}

void cpu_timers__turn(const struct cpu_timers *timers, bool on)
{
	vec_for_each(fd, &timers->fds)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void cpu_timers__close(struct cpu_timers *timers)
{
	vec_for_each(fd, &timers->fds)
		close(*fd);
	vec__free(&timers->fds);
}
