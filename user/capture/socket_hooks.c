#include "user/capture/socket_hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

struct support {
	bool is_known, has_tracepoints;
	const char *problem;
};

static bool can_trace_function(const struct btf *kernel, const char *name)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int id = btf__find_by_name_kind(kernel, name, BTF_KIND_FUNC);
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
		    .attach_btf_id = id);
	int program = id > 0 ? bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", return_zero,
					     ARRAY_SIZE(return_zero), &options)
			     : -1;
	int link = program >= 0 ? bpf_raw_tracepoint_open(NULL, program) : -1;
	bool works = link >= 0;

	close_fd(&link);
	close_fd(&program);
	return works;
}

static bool has(const struct btf *kernel, const char *name)
{
	return kernel && btf__find_by_name(kernel, name) > 0;
}

static const struct support *kernel_support(void)
{
	static struct support support;
	struct btf *kernel;

	if (support.is_known)
		return &support;
	kernel = btf__load_vmlinux_btf();
	support.is_known = true;
	support.has_tracepoints =
		has(kernel, "btf_trace_sock_send_length") && has(kernel, "btf_trace_sk_data_ready");
	if (!has(kernel, "bpf_iter_task_type") || !has(kernel, "unix_sock"))
		support.problem = "watching sockets takes Linux 6.1 or later";
	else if (!support.has_tracepoints &&
		 !(has(kernel, "inet6_recvmsg") && can_trace_function(kernel, "tcp_sendmsg")))
		support.problem = "watching sockets takes the tracepoints of Linux 6.3, or else a "
				  "kernel with IPv6 built in that lets BPF attach to its functions";
	btf__free(kernel);
	return &support;
}

const char *socket_hooks__problem(const struct capture *capture UNUSED)
{
	return kernel_support()->problem;
}

bool socket_hooks__are_tracepoints(void)
{
	return kernel_support()->has_tracepoints;
}
