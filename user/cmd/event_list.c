#include "user/cmd/event_list.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "usdt/payloads.h"
#include "user/capture/survey.h"
#include "user/model/event_json.h"

#define NAME_WIDTH 36

struct list {
	bool as_json;
	VEC(char *) versions_listed;
};

static const char *keyword_name(uint64_t bits)
{
	const char *name = "any";

	for (const struct keyword *keyword = keywords; keyword->name; keyword++)
		if (keyword->bits & bits)
			name = keyword->name;
	return name;
}

/* @payload is NULL if the table lacks the event. @reason is NULL if it can be traced. */
static void print_event(const struct list *list, const struct process *process, const char *name,
			const struct payload *payload, const char *reason)
{
	struct json json = { .out = stdout };

	if (list->as_json) {
		event_json__begin(&json, "event_type", clock__wall(), process);
		json__string(&json, "name", name);
		json__bool(&json, "available", !reason);
		json__string(&json, "reason", reason);
		json__string(&json, "keyword", payload ? keyword_name(payload->keyword) : NULL);
		event_json__count(&json, "level", payload ? (int64_t)payload->level : UNKNOWN);
		json__string(&json, "fields", payload ? payload->fields : NULL);
		json__end_line(&json);
		return;
	}
	fputs("  ", stdout);
	text__print_column(stdout, name, NAME_WIDTH);
	if (payload && !reason)
		printf(" %s (%#" PRIx64 "), level %d\n", keyword_name(payload->keyword),
		       payload->keyword, payload->level);
	else
		printf(" no: %s\n", reason);
}

/* With no @sites, lists every event that any runtime has. */
static void print_events(const struct list *list, const struct process *process,
			 const struct usdt_sites *sites)
{
	for (const struct payload *payload = payloads; payload < payloads + payload_count;
	     payload++)
		print_event(list, process, payload->name, payload,
			    sites ? payload__why_not(payload, sites) : NULL);
	if (!sites)
		return;
	vec_for_each(site, &sites->all) {
		const char *reason = payloads__why_not(site->name);

		if (reason && site->state && !text__starts_with(site->name, USDT_PRIVATE))
			print_event(list, process, site->name, NULL, reason);
	}
}

static void list_runtime(void *context, const struct process *process, struct runtime *runtime)
{
	struct list *list = context;

	vec_for_each(version, &list->versions_listed)
		if (text__equal(*version, process->runtime))
			return;
	vec__push(&list->versions_listed, xstrdup(process->runtime));

	if (!list->as_json) {
		fputs("Events of runtime ", stdout);
		text__print(stdout, process->runtime ?: "of unknown version");
		printf(", as in process %" PRId64 ":\n", process->pid);
	}
	if (process->traceable == true)
		print_events(list, process, &runtime->image->sites);
	else
		print_event(list, process, "*", NULL, process->reason);
}

static void print_keywords(void)
{
	puts("Keywords:");
	for (const struct keyword *keyword = keywords; keyword->name; keyword++)
		printf("  %-*s %#" PRIx64 "%s%s\n", NAME_WIDTH, keyword->name, keyword->bits,
		       keyword->refusal ? " no: " : "", keyword->refusal ?: "");
}

int event_list__print(const struct session_options *options)
{
	struct list list = { .as_json = options->json };
	bool may_look = geteuid() == 0 || options->selector.terms.count;

	if (may_look && !survey__each(&options->selector, list_runtime, &list))
		return STATUS_FAILED;
	if (!list.versions_listed.count) {
		if (!list.as_json)
			puts("Events of .NET 6 to 11 (as root, -p PID shows those of one "
			     "runtime):");
		print_events(&list, NULL, NULL);
	}
	if (!list.as_json)
		print_keywords();

	vec_for_each(version, &list.versions_listed)
		free(*version);
	vec__free(&list.versions_listed);
	return STATUS_DONE;
}
