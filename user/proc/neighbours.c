#include "user/proc/neighbours.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/proc/app_name.h"
#include "user/proc/connected.h"
#include "user/proc/cpu_time.h"
#include "user/proc/procfs.h"
#include "user/proc/scan.h"

#define LOOK_INTERVAL_NS (NS_PER_SEC / 2)
#define STALE_AFTER_NS (3 * NS_PER_SEC)
/* A look walks the kernel's table of all connections, which takes milliseconds even if empty. */
#define FIRST_LINK_WAIT_NS (2 * NS_PER_SEC)
#define LONGEST_LINK_WAIT_NS (60 * NS_PER_SEC)
#define THREADS_LOOKED_AT 256
#define COMMAND_LINE_LIMIT (64 << 10)
/* In "stat", counted from the state, which follows the name. */
#define FIELDS_BEFORE_CPU 36

struct look {
	struct neighbours now;
	const struct neighbours *before;
	size_t next; /* in @before */
};

static void look_at(void *context, pid_t pid)
{
	struct look *look = context;
	const struct neighbour *known = look->before->all.items;
	struct neighbour neighbour = { pid, cpu_time__of(pid) };

	if (neighbour.total_ns == UNKNOWN)
		return;
	neighbour.recent_ns = neighbour.total_ns;
	while (look->next < look->before->all.count && known[look->next].pid < pid)
		look->next++;
	if (look->next < look->before->all.count && known[look->next].pid == pid)
		neighbour.recent_ns -= known[look->next].total_ns;
	vec__push(&look->now.all, neighbour);
}

static void look_around(struct neighbours *neighbours)
{
	struct look look = { .now.looked_at = clock__monotonic(), .before = neighbours };

	look.now.interval_ns = look.now.looked_at - neighbours->looked_at;
	if (look.now.interval_ns < LOOK_INTERVAL_NS)
		return;
	scan__each_pid(look_at, &look);
	vec__free(&neighbours->all);
	look.now.links = neighbours->links;
	*neighbours = look.now;
}

/* Where the running threads of one process are. */
struct whereabouts {
	int proc_fd;
	const cpu_set_t *ours;
	int threads, running, on_ours;
};

static bool locate_thread(void *context, pid_t tid)
{
	struct whereabouts *where = context;
	char path[32], text[1024], *at;

	snprintf(path, sizeof(path), "task/%d/stat", tid);
	at = procfs__read(where->proc_fd, path, text, sizeof(text)) > 0 ? strrchr(text, ')') : NULL;
	if (at && !strncmp(at, ") R", 3)) {
		for (int field = 0; at && field <= FIELDS_BEFORE_CPU; field++)
			at = strchr(at + 1, ' ');
		where->running++;
		where->on_ours += at && CPU_ISSET(procfs__number(at), where->ours);
	}
	return ++where->threads < THREADS_LOOKED_AT;
}

/* How much of its recent CPU time it spent on @ours, as far as can be told from outside. */
static int64_t time_on(const struct neighbour *neighbour, const cpu_set_t *ours)
{
	struct whereabouts where = { .ours = ours };
	cpu_set_t its, both;

	if (sched_getaffinity(neighbour->pid, sizeof(its), &its))
		return 0;
	CPU_AND(&both, &its, ours);
	if (CPU_COUNT(&both) && !CPU_EQUAL(&both, &its)) {
		where.proc_fd = file__open_proc(neighbour->pid, "", O_PATH);
		procfs__each_id(where.proc_fd, "task", locate_thread, &where);
		close_fd(&where.proc_fd);
	}
	if (where.running)
		return neighbour->recent_ns * where.on_ours / where.running;
	return neighbour->recent_ns * CPU_COUNT(&both) / CPU_COUNT(&its);
}

bool neighbour__name(pid_t pid, char name[NEIGHBOUR_NAME_SIZE])
{
	char *own = file__read_proc(pid, "comm", NEIGHBOUR_NAME_SIZE, NULL), *app = NULL;
	size_t length;

	if (!own)
		return false;
	own[strcspn(own, "\n")] = '\0';
	if (!strcmp(own, "dotnet")) {
		char *arguments = file__read_proc(pid, "cmdline", COMMAND_LINE_LIMIT, &length);

		app = arguments ? app_name__find("", arguments, length) : NULL;
		free(arguments);
	}
	snprintf(name, NEIGHBOUR_NAME_SIZE, "%s", app ?: own);
	free(app);
	free(own);
	return true;
}

static struct neighbour_link *find_link(struct neighbours *neighbours, pid_t pid, pid_t neighbour,
					int64_t now)
{
	size_t kept = 0;

	vec_for_each(known, &neighbours->links)
		if (now - known->checked_at < 2 * LONGEST_LINK_WAIT_NS)
			neighbours->links.items[kept++] = *known;
	neighbours->links.count = kept;
	vec_for_each(known, &neighbours->links)
		if (known->pid == pid && known->neighbour == neighbour)
			return known;
	vec__push(&neighbours->links, (struct neighbour_link){ pid, neighbour });
	return &neighbours->links.items[kept];
}

/* A client's connections come and go, so a link that was seen once counts for a long while. */
static bool is_connected(struct neighbours *neighbours, pid_t pid, pid_t neighbour)
{
	int64_t now = clock__monotonic();
	struct neighbour_link *link = find_link(neighbours, pid, neighbour, now);

	if (now - link->checked_at < link->wait_ns)
		return link->connected;
	link->connected = processes__are_connected(pid, neighbour);
	link->checked_at = now;
	link->wait_ns = link->connected ? LONGEST_LINK_WAIT_NS
					: MIN(2 * link->wait_ns ?: FIRST_LINK_WAIT_NS,
					      LONGEST_LINK_WAIT_NS);
	return link->connected;
}

/* The workers of a build or a batch job are one neighbour, for which the first stands. */
struct namesakes {
	char name[NEIGHBOUR_NAME_SIZE];
	pid_t first;
	int64_t ns;
};

static struct namesakes find_busiest(const struct neighbours *neighbours, pid_t pid,
				     const cpu_set_t *ours)
{
	VEC(struct namesakes) groups = { 0 };
	struct namesakes busiest = { 0 };

	vec_for_each(neighbour, &neighbours->all) {
		struct namesakes one = { .first = neighbour->pid };
		size_t at = 0;

		if (neighbour->pid != pid && neighbour->recent_ns > neighbours->interval_ns / 50)
			one.ns = time_on(neighbour, ours);
		if (!one.ns || !neighbour__name(neighbour->pid, one.name))
			continue;
		while (at < groups.count && strcmp(groups.items[at].name, one.name) != 0)
			at++;
		if (at == groups.count)
			vec__push(&groups, one);
		else
			groups.items[at].ns += one.ns;
		if (groups.items[at].ns > busiest.ns)
			busiest = groups.items[at];
	}
	vec__free(&groups);
	return busiest;
}

void neighbours__blame(struct neighbours *neighbours, pid_t pid, struct counters_event *counters)
{
	/* The kernel counts a throttled thread as waiting for a CPU. */
	int64_t waited_ns = counters->run_queue_ns - MAX(counters->throttled_ns, 0);
	struct namesakes busiest;
	cpu_set_t ours;

	if (waited_ns < counters->interval_ns / 5 || counters->interval_ns < LOOK_INTERVAL_NS ||
	    sched_getaffinity(pid, sizeof(ours), &ours))
		return;
	look_around(neighbours);
	if (neighbours->interval_ns > STALE_AFTER_NS)
		return;
	busiest = find_busiest(neighbours, pid, &ours);
	if (!busiest.ns)
		return;
	memcpy(neighbours->name, busiest.name, sizeof(neighbours->name));
	counters->neighbour_pid = busiest.first;
	counters->neighbour = neighbours->name;
	counters->neighbour_ns = (int64_t)((double)busiest.ns * (double)counters->interval_ns /
					   (double)neighbours->interval_ns);
	counters->neighbour_connected = is_connected(neighbours, pid, busiest.first);
}

void neighbours__free(struct neighbours *neighbours)
{
	vec__free(&neighbours->all);
	vec__free(&neighbours->links);
}
