#include "user/capture/leftovers.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "usdt/locate.h"
#include "usdt/switches.h"
#include "user/capture/uprobes.h"

static bool check_switches(const struct process *process, struct runtime *runtime, int memory_fd,
			   bool restore)
{
	struct switches switches;
	bool found;

	if (switches__open(&switches, memory_fd, (pid_t)process->pid, (pid_t)process->ns_pid,
			   runtime->image, runtime->bias))
		return false;
	found = switches__are_abandoned(&switches) &&
		(!restore || switches__set(&switches, (struct switch_needs){ 0 }) > 0);
	switches__close(&switches);
	return found;
}

bool leftovers__has_switches(const struct process *process, struct runtime *runtime, int memory_fd)
{
	return check_switches(process, runtime, memory_fd, false);
}

bool leftovers__restore_switches(const struct process *process, struct runtime *runtime,
				 int memory_fd)
{
	return check_switches(process, runtime, memory_fd, true);
}

static bool has_breakpoint(const struct runtime *runtime, const struct usdt_site *site,
			   int memory_fd)
{
	uint8_t bytes[sizeof(uint32_t)];

	return site->probe &&
	       file__read_at(memory_fd, runtime->bias + site->probe, bytes, code_breakpoint_size) ==
		       0 &&
	       !memcmp(bytes, code_breakpoint, code_breakpoint_size);
}

/* The kernel accepts a second probe at a site only with the same semaphore, so try each. */
static int attach_and_detach(const struct runtime *runtime, const struct usdt_site *site, pid_t pid,
			     int memory_fd)
{
	const struct usdt_site *owners[] = {
		NULL, site, usdt_sites__find(&runtime->image->sites, "GCJoin_V2")
	};
	int fd = -EINVAL;

	for (size_t i = 0; i < ARRAY_SIZE(owners) && fd == -EINVAL; i++) {
		const struct usdt_site *owner = owners[i];

		if (owner && !runtime_image__is_writable(runtime->image, owner->state, sizeof(int)))
			continue;
		fd = uprobes__open_idle(runtime->fd, site->probe_offset,
					owner ? owner->state_offset : 0, pid);
		if (fd >= 0 && owner)
			semaphore__keep_raised((struct semaphore){ runtime->bias + owner->state },
					       memory_fd);
	}
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int leftovers__remove_breakpoints(const struct process *process, const struct runtime *runtime,
				  int memory_fd)
{
	int removed = 0;

	/*
	 * Attaching and detaching makes the kernel put back an instruction that nobody else wants.
	 */
	vec_for_each(site, &runtime->image->sites.all) {
		int err;

		if (!has_breakpoint(runtime, site, memory_fd))
			continue;
		err = attach_and_detach(runtime, site, (pid_t)process->pid, memory_fd);
		if (err)
			return err;
		removed += !has_breakpoint(runtime, site, memory_fd);
	}
	return removed;
}
