/*
 * Names a kernel address on request. Reading /proc/kallsyms instead would take a tenth of a second
 * and 6 MB, and miss the modules and BPF programs that are loaded later.
 */
#include "bpf/target.h"

/* "name", "name [module]", or the address in hex if the kernel has no name for it. */
char kernel_name[KERNEL_NAME_SIZE];

SEC("raw_tp")
int name_kernel_address(struct bpf_raw_tracepoint_args *request)
{
	static const char format[] = "%ps";
	__u64 address = request->args[0];
	long size = bpf_snprintf(kernel_name, KERNEL_NAME_SIZE, format, &address, sizeof(address));

	return size <= 0;
}
