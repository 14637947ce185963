#include "user/model/process.h"

#include <stdlib.h>

const char *const gc_mode_names[] = { "workstation", "server", NULL };

#define AT(member) offsetof(struct process, member)

static const struct field fields[] = {
	{ "runtime", FIELD_TEXT, AT(runtime),
	  "version of the runtime, or its kind if not CoreCLR" },
	{ "ns_pid", FIELD_INT, AT(ns_pid), "pid as the process itself sees it" },
	{ "started", FIELD_TIME, AT(started), "when it started" },
	{ "uid", FIELD_INT, AT(uid), "effective user id" },
	{ "user", FIELD_TEXT, AT(user), "name of that user" },
	{ "container", FIELD_TEXT, AT(container), "name of its container, else the short id" },
	{ "container_id", FIELD_TEXT, AT(container_id), "full id of its container" },
	{ "pod", FIELD_TEXT, AT(pod), "Kubernetes pod" },
	{ "namespace", FIELD_TEXT, AT(namespace), "Kubernetes namespace" },
	{ "unit", FIELD_TEXT, AT(unit), "systemd unit" },
	{ "cgroup", FIELD_TEXT, AT(cgroup), "cgroup path" },
	{ "gc_mode", FIELD_ENUM, AT(gc_mode), "kind of collector", gc_mode_names },
	{ "rss_bytes", FIELD_INT, AT(rss_bytes), "resident memory when it was looked at" },
	{ "traceable", FIELD_BOOL, AT(traceable), "whether its runtime's events can be traced" },
	{ "reason", FIELD_TEXT, AT(reason), "why not" },
	{ "ports", FIELD_TEXT, AT(ports),
	  "TCP ports on which it was last seen to listen, in its own network namespace, as in "
	  "`80,443`" },
};

const struct schema process_schema = {
	"process",
	"A .NET process. Sent when it is found, and again if more is learnt about it.",
	fields,
	ARRAY_SIZE(fields),
};

struct process *process__new(uint32_t id, int64_t pid, const char *name)
{
	struct process *process = xcalloc(1, sizeof(*process));

	schema__clear(&process_schema, process);
	process->id = id;
	process->references = 1;
	process->pid = pid;
	process->name = xstrdup(name ?: "?");
	return process;
}

void process__set_text(const char **field, const char *text)
{
	char *copy = xstrdup(text);

	free((char *)*field);
	*field = copy;
}

const struct process *process__ref(const struct process *process)
{
	if (process)
		((struct process *)process)->references++;
	return process;
}

void process__unref(const struct process *process)
{
	struct process *owned = (struct process *)process;

	if (!owned || --owned->references)
		return;
	schema__release(&process_schema, owned);
	free((char *)owned->name);
	free(owned);
}
