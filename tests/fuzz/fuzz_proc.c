/* The text of /proc, of the kubelet's names, of /etc/passwd and of a runtime's version stamp. */
#include "clr/runtime_file.h"
#include "tests/fuzz/fuzz.h"
#include "user/proc/app_name.h"
#include "user/proc/container.h"
#include "user/proc/procfs.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "6b1e3f52-9a0c-4d5e-8f77-0123456789ab"

void fuzz__seeds(void)
{
	static const char command[] = "qemu-arm\0-L\0/\0dotnet\0exec\0--depsfile\0a\0App.dll";

	fuzz__add_seed(command, sizeof(command));
	fuzz__add_text_seed("1:cpu,cpuacct:/kubepods/pod" UID "/crio-" ID
			    ".scope\n0::/a.service\n");
	fuzz__add_text_seed("api_shop_web-" ID ".log");
	fuzz__add_text_seed("shop_api_" UID);
	fuzz__add_text_seed("Uid:\t0\t0\nNSpid:\t5\t1\nVmRSS:\t12 kB\n");
	fuzz__add_text_seed("7 (a) S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23");
	fuzz__add_text_seed("root:x:0:0::/root:/bin/sh\n");
	fuzz__add_text_seed("@(#)Version 9.0.24.17209 9.0.0-rc.1");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz__string(data, size), *path = cgroup__main_path(text);
	char version[RUNTIME_VERSION_SIZE];
	struct container_names names;
	struct cgroup_names cgroup;
	struct proc_status status;
	struct user_entry user;
	struct proc_stat stat;

	cgroup_names__parse(&cgroup, path);
	fuzz__check(!cgroup.container_id[0] || strlen(cgroup.container_id) == CONTAINER_ID_LENGTH);
	container_names__parse_link(&names, text, ID);
	container_names__parse_pod(&names, text, UID);
	proc_status__parse(&status, text);
	fuzz__check(status.rss_bytes >= -1);
	proc_stat__parse(&stat, text);
	runtime_file__find_version(cursor__over(data, size), cursor__over(data, size), version);
	fuzz__check(strlen(version) < sizeof(version));
	free(app_name__find("", text, size));
	user_entry__find(&user, text, 0);
	free(path);
	free(text);
	return 0;
}
