#include "user/capture/uprobes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* Linux 6.6 added this, and libbpf 1.1 and its headers know nothing of it. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)

struct multi_link_attr {
	uint32_t program_fd, target_fd, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, uprobe_flags, pid, unused;
};

#define PERF_SEMAPHORE_SHIFT 32

struct file_path {
	char text[32];
};

static int create_multi_link(const struct uprobe_list *list, int program_fd, const char *path,
			     pid_t pid)
{
	struct multi_link_attr attr = {
		.program_fd = program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)list->offsets,
		.semaphores = (uintptr_t)list->semaphores,
		.cookies = (uintptr_t)list->cookies,
		.count = list->count,
		.pid = pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

bool uprobes__have_multi(void)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static const struct uprobe_list one = { .count = 1 };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
			       ARRAY_SIZE(return_zero), &options);
	/*
	 * Neither attempt can succeed. A folder is EBADF only where the link type exists, and the
	 * commit that made the filter cover all threads also made a negative pid EINVAL.
	 */
	bool works = fd >= 0 && create_multi_link(&one, fd, "/", 0) == -EBADF &&
		     create_multi_link(&one, fd, "/", -1) == -EINVAL;

	close_fd(&fd);
	return works;
}

void uprobes__expect_multi(struct bpf_program *program)
{
	bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
}

static int uprobe_event_type(void)
{
	int fd = open("/sys/bus/event_source/devices/uprobe/type", O_RDONLY | O_CLOEXEC);
	int type = -ENOENT;
	char *text = NULL;

	if (fd >= 0 && file__read_all(fd, 4096, &text) > 0)
		type = (int)strtol(text, NULL, 10);
	close_fd(&fd);
	free(text);
	return type;
}

static struct file_path path_of(int file_fd)
{
	struct file_path path;

	/* The file that was read, even if it has since been replaced or deleted. */
	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", file_fd);
	return path;
}

int uprobes__open_idle(int file_fd, uint64_t offset, uint64_t semaphore, pid_t pid)
{
	struct file_path path = path_of(file_fd);
	int type = uprobe_event_type(), fd;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = semaphore << PERF_SEMAPHORE_SHIFT,
		.uprobe_path = (uintptr_t)path.text,
		.probe_offset = offset,
	};

	if (type < 0)
		return type;
	fd = (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int create_perf_link(const struct uprobe_list *list, size_t index, int program_fd,
			    int file_fd, pid_t pid)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = list->cookies[index]);
	int event = uprobes__open_idle(file_fd, list->offsets[index], list->semaphores[index], pid);
	int link;

	if (event < 0)
		return event;
	link = bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);
	close(event); /* the link holds it */
	return link;
}

int uprobes__attach(const struct uprobe_list *list, const struct bpf_program *program, int file_fd,
		    pid_t pid, int fds[UPROBE_LIMIT])
{
	int program_fd = bpf_program__fd(program);

	if (bpf_program__expected_attach_type(program) == ATTACH_UPROBE_MULTI) {
		fds[0] = create_multi_link(list, program_fd, path_of(file_fd).text, pid);
		return fds[0] < 0 ? fds[0] : 1;
	}
	for (size_t i = 0; i < list->count; i++) {
		int link = create_perf_link(list, i, program_fd, file_fd, pid);

		if (link < 0) {
			while (i--)
				close(fds[i]);
			return link;
		}
		fds[i] = link;
	}
	return (int)list->count;
}
