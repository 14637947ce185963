#include "user/capture/survey.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "user/capture/preflight.h"
#include "user/proc/cgroup.h"

struct survey {
	const struct selector *selector;
	survey_fn visit;
	void *context;
	struct scanner *scanner;
	struct runtimes *runtimes;
	uint32_t last_id;
};

static bool has_one_thread(pid_t pid)
{
	struct stat tasks;
	char path[40];

	/* The link count of a folder is two, plus one for each subfolder. */
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return stat(path, &tasks) == 0 && tasks.st_nlink == 3;
}

int survey__find_runtime(struct scanner *scanner, pid_t pid, struct runtime_mapping *mapping)
{
	/*
	 * With one thread, its library's constructors may not have run. Or it is the vfork child
	 * of a .NET process, and the memory that it seems to have is its parent's.
	 */
	return has_one_thread(pid) ? -ENOENT : scanner__find_runtime(scanner, pid, mapping);
}

static bool check_pid(struct scanner *scanner, pid_t pid)
{
	const struct problem *hidden = preflight__hidden_processes();
	struct runtime_mapping mapping;
	pid_t parent, group;
	int err = scan__parent_and_group(pid, &parent, &group) ? -ESRCH : 0;

	if (!err && group != pid) {
		log__error("%d is a thread of process %d. Use -p %d.", pid, group, group);
		return false;
	}
	err = err ?: scanner__find_runtime(scanner, pid, &mapping);
	if (err == -ESRCH && hidden)
		log__error("There is no process %d here: %s %s", pid, hidden->cause,
			   hidden->remedy);
	else if (err == -ESRCH)
		log__error("There is no process %d. 'clrbpf ps' lists the .NET processes.", pid);
	else if (err == -ENOENT)
		log__error("Process %d is not a .NET process: it has no runtime loaded. "
			   "'clrbpf ps' lists those that are.",
			   pid);
	else if (err)
		log__error("Cannot look at process %d: %s. 'clrbpf doctor' checks what is needed.",
			   pid, strerror(-err));
	return !err;
}

bool survey__check_pids(struct scanner *scanner, const struct selector *selector)
{
	const struct problem *hidden = preflight__hidden_processes();
	const struct problem *nameless = preflight__hidden_files();

	vec_for_each(term, &selector->terms)
		if (term->key == SELECT_PID && !check_pid(scanner, (pid_t)term->pid))
			return false;
	if (hidden && !selector__uses(selector, SELECT_PID))
		log__warn("%s %s", hidden->cause, hidden->remedy);
	if (nameless)
		log__warn("%s %s", nameless->cause, nameless->remedy);
	return true;
}

struct process *survey__describe(struct scanner *scanner, const struct selector *selector,
				 uint32_t id, pid_t pid, const struct runtime_mapping *mapping)
{
	struct process *process = scanner__describe(scanner, id, pid, mapping);
	struct cgroup_names cgroup;

	if (!process || process->pod)
		return process;
	/* The kubelet makes a pod's folder before its containers, so the name is not just late. */
	cgroup_names__parse(&cgroup, process->cgroup);
	if (cgroup.pod_uid[0] &&
	    (selector__uses(selector, SELECT_POD) || selector__matches(selector, process)))
		log__warn("cannot name the pod of %s (%d): its UID, %s, is not in /var/log/pods.",
			  process->name, pid, cgroup.pod_uid);
	return process;
}

static void look_at(void *context, pid_t pid)
{
	struct survey *survey = context;
	struct runtime_mapping mapping;
	struct runtime runtime;
	struct process *process;

	if (!selector__admits_pid(survey->selector, pid) ||
	    survey__find_runtime(survey->scanner, pid, &mapping))
		return;
	process = survey__describe(survey->scanner, survey->selector, ++survey->last_id, pid,
				   &mapping);
	if (process && selector__matches(survey->selector, process)) {
		runtimes__check_traceable(survey->runtimes, process, &mapping, &runtime);
		survey->visit(survey->context, process, &runtime);
		runtimes__close(survey->runtimes, &runtime);
	}
	process__unref(process);
}

bool survey__each(const struct selector *selector, survey_fn visit, void *context)
{
	struct survey survey = { selector, visit, context };
	bool is_valid;

	if (!preflight__pass(false))
		return false;
	survey.scanner = scanner__new();
	survey.runtimes = runtimes__new();
	is_valid = survey__check_pids(survey.scanner, selector);
	if (is_valid)
		scan__each_pid(look_at, &survey);
	runtimes__free(survey.runtimes);
	scanner__free(survey.scanner);
	return is_valid;
}
