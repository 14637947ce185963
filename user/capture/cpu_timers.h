/* A perf event on every CPU, each of which runs one BPF program at a steady rate. */
#pragma once

#include "base/vec.h"

struct bpf_program;

/* All zeroes is a closed one. */
struct cpu_timers {
	VEC(int) fds;
};

/* Why timers cannot be had at @hz, or NULL. */
const char *cpu_timers__problem(int hz);

/* They start switched off. Returns 0 or a negative errno. */
int cpu_timers__open(struct cpu_timers *timers, const struct bpf_program *program, int hz);
void cpu_timers__turn(const struct cpu_timers *timers, bool on);
void cpu_timers__close(struct cpu_timers *timers);
