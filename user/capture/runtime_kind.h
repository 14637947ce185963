/* What kind of runtime a process has, and how far clrbpf has been run on that kind. */
#pragma once

#include "user/capture/runtimes.h"

enum c_library {
	LIBC_UNKNOWN, /* as in a static executable */
	LIBC_GLIBC,
	LIBC_MUSL,
};

enum event_route {
	ROUTE_NONE,
	ROUTE_LTTNG, /* up to lttng-ust 2.12, as in Microsoft's builds for glibc */
	ROUTE_LTTNG_2_13,
	ROUTE_EVENT_PIPE,
};

enum trial {
	TRIAL_NONE,
	TRIAL_STAND_IN,
	TRIAL_EMULATED,
	TRIAL_REAL,
};

struct runtime_kind {
	enum runtime_flavor flavor;
	int machine;
	enum c_library libc;
	enum event_route route;
	int major; /* 0 if unknown */
};

struct runtime_kind runtime_kind__of(pid_t pid, const struct runtime *runtime);
enum trial runtime_kind__trial(const struct runtime_kind *kind);

/* ".NET 8, x86-64, glibc, LTTng: this kind has been tested for real". Free it. */
char *runtime_kind__describe(const struct runtime_kind *kind);
