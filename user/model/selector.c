#include "user/model/selector.h"

#include <limits.h>
#include <string.h>

#include "base/globs.h"
#include "base/text.h"
#include "base/units.h"

#define SHORTEST_ID_PREFIX 4
#define CGROUP_MOUNT "/sys/fs/cgroup"

static const char *add_pids(struct selector *selector, const char *text)
{
	char *list = xstrdup(text), *rest = list, *word;
	size_t count_before = selector->terms.count;
	bool valid = true;
	int64_t pid;

	/* Spaces and newlines too, for -p "$(pidof dotnet)" and -p "$(pgrep dotnet)". */
	while (valid && (word = strsep(&rest, ", \t\r\n"))) {
		if (!*word)
			continue;
		valid = units__parse_int(word, 1, INT_MAX, &pid) == 0;
		if (valid)
			vec__push(&selector->terms, (struct selector_term){ SELECT_PID, pid });
	}
	free(list);
	if (!valid || selector->terms.count == count_before)
		return "expected process ids, such as 1234 or 1234,5678; --name selects by name";
	return NULL;
}

static char *normal_cgroup(const char *path)
{
	size_t length;

	if (text__starts_with(path, CGROUP_MOUNT))
		path += strlen(CGROUP_MOUNT);
	path += strspn(path, "/");
	for (length = strlen(path); length && path[length - 1] == '/';)
		length--;
	return xasprintf("%s%.*s", length ? "/" : "", (int)length, path);
}

static void add_pattern(struct selector *selector, enum selector_key key, const char *text)
{
	const char *scheme = strstr(text, "://");
	char *pattern;

	if (key == SELECT_CGROUP)
		pattern = normal_cgroup(text);
	else if (key == SELECT_CONTAINER && scheme) /* as kubectl prints ids: containerd://... */
		pattern = xstrdup(scheme + strlen("://"));
	else
		pattern = xstrdup(text);
	vec__push(&selector->terms, (struct selector_term){ .key = key, .pattern = pattern });
}

const char *selector__add(struct selector *selector, enum selector_key key, const char *text)
{
	char item[GLOB_SIZE];

	if (key == SELECT_PID)
		return add_pids(selector, text);
	if (!*text)
		return "it is empty";

	/* A name can have a comma in it, so the whole counts too. */
	add_pattern(selector, key, text);
	for (const char *rest = text; globs__next(&rest, item);)
		if (!text__equal(item, text))
			add_pattern(selector, key, item);
	return NULL;
}

void selector__free(struct selector *selector)
{
	vec_for_each(term, &selector->terms)
		free(term->pattern);
	vec__free(&selector->terms);
}

/* Matches when the pattern is @text with @joint and @tail added. */
static bool joined_matches(const char *pattern, const char *text, char joint, const char *tail)
{
	char *joined = text && tail ? xasprintf("%s%c%s", text, joint, tail) : NULL;
	bool matches = glob__matches(pattern, joined);

	free(joined);
	return matches;
}

static bool unit_matches(const char *pattern, const char *unit)
{
	char *as_service = xasprintf("%s.service", pattern);
	bool matches = glob__matches(pattern, unit) || glob__matches(as_service, unit);

	free(as_service);
	return matches;
}

static bool is_within(const char *cgroup, const char *parent)
{
	return cgroup && text__starts_with(cgroup, parent) &&
	       (cgroup[strlen(parent)] == '\0' || cgroup[strlen(parent)] == '/');
}

static bool term_matches(const struct selector_term *term, const struct process *process)
{
	const char *pattern = term->pattern;

	switch (term->key) {
	case SELECT_PID:
		return term->pid == process->pid;
	case SELECT_NAME:
		return glob__matches(pattern, process->name) ||
		       (text__ends_with(pattern, ".dll") &&
			joined_matches(pattern, process->name, '.', "dll"));
	case SELECT_POD:
		if (strchr(pattern, '/'))
			return joined_matches(pattern, process->namespace, '/', process->pod);
		return glob__matches(pattern, process->pod);
	case SELECT_CONTAINER:
		return glob__matches(pattern, process->container) ||
		       (process->container_id && strlen(pattern) >= SHORTEST_ID_PREFIX &&
			text__starts_with(process->container_id, pattern));
	case SELECT_UNIT:
		return unit_matches(pattern, process->unit);
	case SELECT_CGROUP:
		return is_within(process->cgroup, pattern);
	default:
		return false;
	}
}

bool selector__uses(const struct selector *selector, enum selector_key key)
{
	vec_for_each(term, &selector->terms)
		if (term->key == key)
			return true;
	return false;
}

bool selector__admits_pid(const struct selector *selector, int64_t pid)
{
	vec_for_each(term, &selector->terms)
		if (term->key == SELECT_PID && term->pid == pid)
			return true;
	return !selector__uses(selector, SELECT_PID);
}

bool selector__matches(const struct selector *selector, const struct process *process)
{
	unsigned int used = 0, matched = 0;

	vec_for_each(term, &selector->terms) {
		used |= 1u << term->key;
		if (term_matches(term, process))
			matched |= 1u << term->key;
	}
	return used == matched;
}

bool exception_type__matches(const char *glob, const char *type)
{
	const char *dot = type ? memrchr(type, '.', strcspn(type, "[`")) : NULL;

	return !glob || globs__match(glob, type) || (dot && globs__match(glob, dot + 1));
}
