/* Where to probe the runtime's shim for OpenSSL. What the probes find joins the other requests. */
#include <fcntl.h>

#include "base/file.h"
#include "base/maps.h"
#include "base/text.h"
#include "user/capture/method_exits.h"
#include "user/capture/tracer.h"

#define SHIM "/libSystem.Security.Cryptography.Native.OpenSsl.so"
#define FUNCTION_SIZE_LIMIT 4096

/* It is loaded when first needed, from beside the runtime. A probe placed before that holds. */
static int open_shim(const struct target *target)
{
	struct maps maps = { 0 };
	const struct mapping *runtime;
	int fd = -1, root;
	char *path;

	maps__read(&maps, target->pid);
	vec_for_each(mapping, &maps.all)
		if (fd < 0 && mapping->executable && text__ends_with(mapping->path, SHIM))
			fd = mapping__open(mapping, target->pid);
	runtime = maps__find(&maps, target->code_address);
	if (fd < 0 && runtime && strrchr(runtime->path, '/')) {
		path = xasprintf("%.*s" SHIM, (int)(strrchr(runtime->path, '/') - runtime->path),
				 runtime->path);
		root = file__open_proc(target->pid, "root", O_PATH | O_DIRECTORY);
		fd = root < 0 ? root : file__open_in_root(root, path);
		close_fd(&root);
		free(path);
	}
	maps__free(&maps);
	return fd;
}

static bool add_at(struct probe_plan *plan, const struct elf_file *shim, uint64_t address,
		   enum probe probe)
{
	uint64_t offset;

	return elf_file__offset_of(shim, address, &offset) &&
	       probe_plan__add_offset(plan, offset, probe);
}

static bool add_entry(struct probe_plan *plan, const struct elf_file *shim, const char *function,
		      enum probe probe)
{
	uint64_t address;

	return elf_file__export(shim, function, &address) && add_at(plan, shim, address, probe);
}

/* At each `ret`: the kernel's own return probes would change the thread's stack. */
static bool add_returns(struct probe_plan *plan, const struct elf_file *shim, const char *function)
{
	uint8_t code[FUNCTION_SIZE_LIMIT];
	struct method_exits exits;
	uint64_t address, size;
	bool works;

	if (!elf_file__export_extent(shim, function, &address, &size) || size > sizeof(code) ||
	    elf_file__read(shim, address, code, size) != size)
		return false;
	exits = method_exits__find(cursor__over(code, size), address);
	works = exits.are_all && exits.count;
	for (size_t i = 0; works && i < exits.count; i++)
		works = add_at(plan, shim, exits.addresses[i], PROBE_TLS_RETURN);
	return works;
}

static bool add_probes(struct probe_plan *plan, const struct elf_file *shim)
{
	/* From .NET 11 on, SslStream uses these. */
	bool has_decrypt = elf_file__export(shim, "CryptoNative_SslDecrypt", NULL);
	const char *read = has_decrypt ? "CryptoNative_SslDecrypt" : "CryptoNative_SslRead";
	const char *write = has_decrypt ? "CryptoNative_SslEncrypt" : "CryptoNative_SslWrite";

	return add_entry(plan, shim, read, has_decrypt ? PROBE_TLS_DECRYPT : PROBE_TLS_READ) &&
	       add_returns(plan, shim, read) && add_entry(plan, shim, write, PROBE_TLS_WRITE) &&
	       add_entry(plan, shim, "CryptoNative_SslDestroy", PROBE_TLS_DESTROY);
}

static void plan_tls(struct probe_plan *plan)
{
	struct elf_file *shim;

	plan->file_fd = open_shim(plan->target);
	shim = elf_file__open(plan->file_fd < 0 ? -1 : fcntl(plan->file_fd, F_DUPFD_CLOEXEC, 0));
	if (!shim || !add_probes(plan, shim))
		plan->missing = "the plain text of TLS";
	if (shim)
		elf_file__close(shim);
}

const struct tracer tls_tracer = {
	.subject = SUBJECT_TLS,
	.what = "tls",
	.uprobe = "on_tls",
	.plan = plan_tls,
};
