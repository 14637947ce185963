#include "user/proc/cgroup.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "user/model/schema.h"
#include "user/proc/host_namespace.h"
#include "user/proc/procfs.h"

#define LIST_SIZE_LIMIT 16384
#define HEX_DIGITS "0123456789abcdef"
#define SHORTEST_POD_UID 32 /* a static pod's is a hash, without dashes */

struct list {
	int proc_fd;
	char text[LIST_SIZE_LIMIT];
};

static void read_list(void *context)
{
	struct list *list = context;

	if (procfs__read(list->proc_fd, "cgroup", list->text, sizeof(list->text)) <= 0)
		list->text[0] = '\0';
}

char *cgroup__read_list(int proc_fd)
{
	struct list list = { proc_fd };

	read_list(&list);
	/* Paths are shown relative to the reader's cgroup namespace. */
	if (strstr(list.text, ":/.."))
		host_namespace__visit("cgroup", CLONE_NEWCGROUP, read_list, &list);
	return list.text[0] ? xstrdup(list.text) : NULL;
}

static bool lists_controller(char *controllers, const char *wanted)
{
	const char *controller;

	while ((controller = strsep(&controllers, ",")))
		if (strcmp(controller, wanted) == 0)
			return true;
	return false;
}

char *cgroup__path(const char *list, const char *controller)
{
	char *copy = xstrdup(list), *rest = copy, *line, *path = NULL;

	/* Each line is "ID:CONTROLLERS:PATH". */
	while (!path && (line = strsep(&rest, "\n"))) {
		char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && line[0] == '/' && lists_controller(controllers, controller))
			path = xstrdup(line);
	}
	free(copy);
	return path;
}

static int how_telling(const char *path)
{
	struct cgroup_names names;

	if (!path)
		return 0;
	cgroup_names__parse(&names, path);
	return 1 + (path[1] != '\0') + (names.unit[0] ? 2 : 0) + (names.container_id[0] ? 4 : 0);
}

char *cgroup__main_path(const char *list)
{
	static const char *const controllers[] = { "", "name=systemd", "cpu", "memory", "pids" };
	char *best = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
		char *path = cgroup__path(list, controllers[i]);

		if (how_telling(path) > how_telling(best)) {
			free(best);
			best = path;
		} else {
			free(path);
		}
	}
	return best;
}

/* ID, docker-ID.scope, cri-containerd-ID.scope, crio-ID, libpod-ID.scope, x.slice:cri-o:ID. */
static bool find_container_id(const char *part, char *id)
{
	size_t length = strlen(part) - (text__ends_with(part, ".scope") ? strlen(".scope") : 0);
	const char *start;

	/* conmon watches a container from outside it. */
	if (length < CONTAINER_ID_LENGTH || strstr(part, "-conmon-"))
		return false;
	start = part + length - CONTAINER_ID_LENGTH;
	if (strspn(start, HEX_DIGITS) != CONTAINER_ID_LENGTH ||
	    (start > part && !strchr("-:", start[-1])))
		return false;
	snprintf(id, CONTAINER_ID_LENGTH + 1, "%s", start);
	return true;
}

/* podUID, or kubepods-burstable-podUID.slice, where systemd has the dashes as underscores. */
static void find_pod_uid(const char *part, char *uid, size_t size)
{
	for (const char *at = part; (at = strstr(at, "pod"));) {
		size_t length;

		at += strlen("pod");
		length = strspn(at, HEX_DIGITS "-_");
		if (length < SHORTEST_POD_UID || length >= size)
			continue;
		for (size_t i = 0; i < length; i++)
			uid[i] = (char)(at[i] == '_' ? '-' : at[i]);
		uid[length] = '\0';
	}
}

static void find_machine(const char *part, const char *parent, char *name, size_t size)
{
	if (text__starts_with(part, "lxc.payload."))
		snprintf(name, size, "%s", part + strlen("lxc.payload."));
	else if (strcmp(parent, "lxc") == 0 || strcmp(parent, "lxc.payload") == 0)
		snprintf(name, size, "%s", part);
}

/* The innermost of each wins, as in a cluster whose nodes are containers themselves. */
void cgroup_names__parse(struct cgroup_names *names, const char *path)
{
	char *copy = xstrdup(path), *rest = copy;
	const char *part, *parent = "";

	*names = (struct cgroup_names){ .owner_uid = UNKNOWN };
	for (; (part = strsep(&rest, "/")); parent = part) {
		find_pod_uid(part, names->pod_uid, sizeof(names->pod_uid));
		find_machine(part, parent, names->machine, sizeof(names->machine));
		if (text__starts_with(part, "user-") && names->owner_uid == UNKNOWN)
			names->owner_uid = procfs__number(part + strlen("user-"));
		/* A container's scope only repeats its id. */
		if (find_container_id(part, names->container_id))
			continue;
		if (text__ends_with(part, ".service") || text__ends_with(part, ".scope"))
			snprintf(names->unit, sizeof(names->unit), "%s", part);
	}
	free(copy);
}
