#include "user/capture/runtime_kind.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"

#define MAJOR_LIMIT 32
#define ONLY(major) (1u << (major))
#define FROM_TO(first, last) (ONLY((last) + 1) - ONLY(first))

/* What the tests run, and all that they run. The README's table says the same. */
static const struct {
	struct runtime_kind kind;
	uint32_t majors;
	enum trial trial;
} trials[] = {
	{ { RUNTIME_CORECLR, EM_X86_64, LIBC_GLIBC, ROUTE_LTTNG }, FROM_TO(6, 11), TRIAL_REAL },
	{ { RUNTIME_CORECLR, EM_X86_64, LIBC_MUSL, ROUTE_LTTNG }, ONLY(8), TRIAL_REAL },
	{ { RUNTIME_CORECLR, EM_X86_64, LIBC_MUSL, ROUTE_LTTNG_2_13 }, ONLY(10), TRIAL_REAL },
	{ { RUNTIME_NATIVE_AOT, EM_X86_64, LIBC_GLIBC, ROUTE_NONE }, FROM_TO(8, 10), TRIAL_REAL },
	{ { RUNTIME_CORECLR, EM_AARCH64, LIBC_GLIBC, ROUTE_LTTNG },
	  FROM_TO(6, 11),
	  TRIAL_EMULATED },
	{ { RUNTIME_CORECLR, EM_AARCH64, LIBC_GLIBC, ROUTE_EVENT_PIPE },
	  ONLY(8) | ONLY(10),
	  TRIAL_STAND_IN },
	{ { RUNTIME_CORECLR, EM_X86_64, LIBC_GLIBC, ROUTE_LTTNG_2_13 },
	  FROM_TO(6, 11),
	  TRIAL_STAND_IN },
	{ { RUNTIME_CORECLR, EM_X86_64, LIBC_GLIBC, ROUTE_EVENT_PIPE },
	  FROM_TO(8, 11),
	  TRIAL_STAND_IN },
};

enum trial runtime_kind__trial(const struct runtime_kind *kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		const struct runtime_kind *tried = &trials[i].kind;

		if (tried->flavor == kind->flavor && tried->machine == kind->machine &&
		    tried->libc == kind->libc && tried->route == kind->route &&
		    (unsigned int)kind->major < MAJOR_LIMIT &&
		    (trials[i].majors & ONLY(kind->major)))
			return trials[i].trial;
	}
	return TRIAL_NONE;
}

/* By the loader that the executable asks for. */
static enum c_library find_libc(pid_t pid)
{
	struct elf_file *executable = elf_file__open(file__open_proc(pid, "exe", O_RDONLY));
	enum c_library libc = LIBC_UNKNOWN;
	struct elf_section section;
	const char *loader = executable && elf_file__section(executable, ".interp", &section)
				     ? cursor__string(&section.bytes)
				     : NULL;

	if (loader && strstr(loader, "/ld-musl"))
		libc = LIBC_MUSL;
	else if (loader && strstr(loader, "/ld-linux"))
		libc = LIBC_GLIBC;
	elf_file__close(executable);
	return libc;
}

static enum event_route find_route(const struct runtime_image *image)
{
	if (!image || image->problem)
		return ROUTE_NONE;
	if (image->sites.event_pipe.provider)
		return ROUTE_EVENT_PIPE;
	return image->has_lttng_2_13 ? ROUTE_LTTNG_2_13 : ROUTE_LTTNG;
}

struct runtime_kind runtime_kind__of(pid_t pid, const struct runtime *runtime)
{
	return (struct runtime_kind){ runtime->flavor, runtime->machine, find_libc(pid),
				      find_route(runtime->image), runtime->major };
}

static const char *machine_name(int machine)
{
	if (machine == EM_X86_64)
		return "x86-64";
	return machine == EM_AARCH64 ? "arm64" : "another architecture";
}

char *runtime_kind__describe(const struct runtime_kind *kind)
{
	static const char *const flavors[] = { [RUNTIME_CORECLR] = ".NET",
					       [RUNTIME_NATIVE_AOT] = "NativeAOT",
					       [RUNTIME_MONO] = "Mono",
					       [RUNTIME_FOREIGN] = "emulated or foreign .NET" };
	static const char *const libraries[] = { "", ", glibc", ", musl" };
	static const char *const routes[] = { "", ", LTTng", ", LTTng 2.13",
					      ", EventPipe's writers in place of LTTng" };
	static const char *const verdicts[] = { "has not been tested",
						"has been tested only on a stand-in",
						"has been tested only under emulation",
						"has been tested for real" };
	char version[32] = " of an unknown version";

	if (kind->major)
		snprintf(version, sizeof(version), " %d", kind->major);
	return xasprintf("%s%s, %s%s%s: this kind %s", flavors[kind->flavor], version,
			 machine_name(kind->machine), libraries[kind->libc], routes[kind->route],
			 verdicts[runtime_kind__trial(kind)]);
}
