/*
 * Who makes the descriptors and threads that stay. The kernel reports each new one; once a second,
 * each that came with a stack is looked up in /proc, so that what has ended does not count.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "user/capture/page_samples.h"
#include "user/capture/sample.h"
#include "user/capture/tracer.h"
#include "user/proc/procfs.h"

#define WHAT "resource"
/* Each costs a look-up in every second. */
#define FOLLOWED_LIMIT 2048
#define INOTIFY_LIMIT_FILE "/proc/sys/fs/inotify/max_user_instances"

_Static_assert((int)WIRE_THREAD == (int)RESOURCE_THREAD, "the kinds are in the same order");

struct followed {
	int64_t key; /* a descriptor, or a tid negated */
	enum resource_kind kind;
	int64_t weight, made_at;
	const struct stack *stack;
	bool is_kept; /* and has been reported so */
	UT_hash_handle hh;
};

struct resource_change {
	struct tally_entry entry;
	int64_t kept, released;
};

struct resource_watch {
	int proc_fd;
	struct followed *all;
	struct tally changes;
	int64_t checked_at, unfollowed;
	bool has_made_inotify;
};

static struct resource_change *change_of(struct resource_watch *watch, const struct followed *one)
{
	return tally__add(&watch->changes,
			  (struct tally_key){ .stack = one->stack, .id = one->kind }, 0);
}

static void drop(struct resource_watch *watch, struct followed *one)
{
	HASH_DEL(watch->all, one);
	stack__unref(one->stack);
	free(one);
}

static void release(struct resource_watch *watch, struct followed *one)
{
	if (one->is_kept)
		change_of(watch, one)->released += one->weight;
	drop(watch, one);
}

static void follow(struct target *target, const struct wire_resource *record, int64_t key)
{
	struct resource_watch *watch = target->resources;
	struct followed *one;

	HASH_FIND(hh, watch->all, &key, sizeof(key), one);
	if (one)
		release(watch, one);
	if (!record->weight)
		return;
	if (HASH_COUNT(watch->all) >= FOLLOWED_LIMIT) {
		watch->unfollowed += record->weight;
		return;
	}
	one = xcalloc(1, sizeof(*one));
	*one = (struct followed){ key, (enum resource_kind)record->kind, record->weight,
				  (int64_t)record->header.time,
				  target__event_of(target, EVENT_RESOURCE, &record->header).stack };
	HASH_ADD(hh, watch->all, key, sizeof(one->key), one);
}

static void on_resource_record(struct target *target, const struct wire_header *header)
{
	const struct wire_resource *record = (const void *)header;

	if (!target->resources)
		return;
	target->resources->has_made_inotify |= record->kind == WIRE_INOTIFY;
	for (size_t i = 0; i < ARRAY_SIZE(record->ids) && record->ids[i] >= 0; i++)
		follow(target, record,
		       record->kind == WIRE_THREAD ? -record->ids[i] : record->ids[i]);
}

static bool exists(const struct resource_watch *watch, const struct followed *one)
{
	struct stat unused;
	char path[32];

	snprintf(path, sizeof(path), "%s/%d", one->key < 0 ? "task" : "fd", abs((int)one->key));
	return !fstatat(watch->proc_fd, path, &unused, AT_SYMLINK_NOFOLLOW);
}

static void send_changes(struct target *target, int64_t began)
{
	struct resource_watch *watch = target->resources;

	tally_for_each(struct resource_change, change, &watch->changes) {
		struct event event = target__event(target, EVENT_RESOURCE, began);

		event.resource = (struct resource_event){ change->entry.key.id, NULL, change->kept,
							  change->released };
		event.stack = stack__ref(change->entry.key.stack);
		target__send(target, &event);
	}
	tally__free(&watch->changes);
}

static void check(struct target *target)
{
	struct resource_watch *watch = target->resources;
	int64_t began = watch->checked_at;
	struct followed *one, *next;

	watch->checked_at = target->capture->drain_until;
	HASH_ITER(hh, watch->all, one, next) {
		if (watch->checked_at - one->made_at < KEPT_AFTER_NS)
			continue;
		if (!exists(watch, one)) {
			release(watch, one);
		} else if (!one->is_kept) {
			one->is_kept = true;
			change_of(watch, one)->kept += one->weight;
		}
	}
	/* All that a process had ends with it, which is not what became of it while it ran. */
	if (target__is_gone(target))
		tally__free(&watch->changes);
	send_changes(target, began);
}

static void check_all(struct capture *capture)
{
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->resources &&
		    capture->drain_until - target->resources->checked_at >= KEPT_AFTER_NS)
			check(target);
}

static void begin(struct target *target)
{
	target->resources = xcalloc(1, sizeof(*target->resources));
	*target->resources = (struct resource_watch){
		.proc_fd = file__open_proc(target->pid, "", O_PATH),
		.changes.layout = { SIZE_MAX, .entry_size = sizeof(struct resource_change) },
		.checked_at = clock__monotonic(),
	};
	target__prepare_to_unwind(target);
}

static void end(struct target *target)
{
	struct resource_watch *watch = target->resources;

	check(target);
	if (watch->unfollowed)
		target__lost(target, WHAT, watch->unfollowed, 0,
			     "clrbpf follows at most 2,048 descriptors and threads of a process");
	while (watch->all)
		drop(watch, watch->all);
	close_fd(&watch->proc_fd);
	free(watch);
	target->resources = NULL;
}

static void resources_turned(struct target *target, bool on)
{
	(on ? begin : end)(target);
}

struct inotify_census {
	int proc_fd;
	int64_t count;
};

static bool count_if_inotify(void *context, pid_t fd)
{
	struct inotify_census *census = context;
	char path[32], link[32] = "";

	snprintf(path, sizeof(path), "fd/%d", fd);
	census->count += readlinkat(census->proc_fd, path, link, sizeof(link) - 1) > 0 &&
			 text__equal(link, "anon_inode:inotify");
	return true;
}

static void count_inotify(struct target *target, const struct wire_totals *change UNUSED,
			  struct counters_event *counters)
{
	struct inotify_census census;
	char text[32];

	if (!target->resources || !target->resources->has_made_inotify)
		return;
	census = (struct inotify_census){ target->resources->proc_fd };
	procfs__each_id(census.proc_fd, "fd", count_if_inotify, &census);
	procfs__read(AT_FDCWD, INOTIFY_LIMIT_FILE, text, sizeof(text));
	counters->inotify_instances = census.count;
	counters->inotify_limit = procfs__number(text);
}

const struct tracer resource_tracer = {
	.subject = SUBJECT_RESOURCES,
	.what = WHAT,
	.programs = (const char *const[]){ "on_new_descriptor", "on_new_thread", NULL },
	.turned = resources_turned,
	.record = on_resource_record,
	.second = check_all,
	.count = count_inotify,
};
