#include "user/analyze/losses.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

#define DISTINCT_LIMIT 32
#define TEXT_LIMIT 300
#define SHARE_LIMIT 256
#define NAMES_SHOWN 3

static struct loss *find_or_add(struct losses *losses, const char *what, const char *reason)
{
	vec_for_each(loss, &losses->all)
		if (!strncmp(loss->what, what, TEXT_LIMIT) &&
		    !strncmp(loss->reason, reason, TEXT_LIMIT))
			return loss;
	if (losses->all.count == DISTINCT_LIMIT) {
		what = "more";
		reason = "too many kinds to list";
	}
	if (losses->all.count <= DISTINCT_LIMIT)
		vec__push(&losses->all, (struct loss){ .what = xstrndup(what, TEXT_LIMIT),
						       .reason = xstrndup(reason, TEXT_LIMIT) });
	return &losses->all.items[losses->all.count - 1];
}

static struct loss_share *share_of(struct loss *loss, const struct process *process)
{
	vec_for_each(share, &loss->shares)
		if (share->process == process)
			return share;
	if (loss->shares.count == SHARE_LIMIT) {
		loss->has_more_shares = true;
		return NULL;
	}
	vec__push(&loss->shares, (struct loss_share){ process__ref(process) });
	return &loss->shares.items[loss->shares.count - 1];
}

void losses__add(struct losses *losses, const struct process *process,
		 const struct lost_event *lost)
{
	struct loss *loss = find_or_add(losses, lost->what ?: "events", lost->reason ?: "");
	struct loss_share *share = share_of(loss, process);

	total__add(&loss->count, lost->count);
	if (!share)
		return;
	share->gaps++;
	total__add(&share->duration_ns, lost->duration_ns);
}

void losses__free(struct losses *losses)
{
	vec_for_each(loss, &losses->all) {
		vec_for_each(share, &loss->shares)
			process__unref(share->process);
		vec__free(&loss->shares);
		free(loss->what);
		free(loss->reason);
	}
	vec__free(&losses->all);
}

bool loss__is_sampling(const struct loss *loss)
{
	return strstr(loss->reason, LOST_ON_PURPOSE);
}

/* Processes lose the same seconds, so their times are not added up. */
static void describe_amount(const struct loss *loss, char *out, size_t size)
{
	const struct loss_share *longest = loss->shares.items;

	vec_for_each(share, &loss->shares)
		if (share->duration_ns > longest->duration_ns)
			longest = share;
	if (loss->count)
		snprintf(out, size, " (%s%s)", units__count(loss->count).text,
			 loss__is_sampling(loss) ? " skipped" : "");
	else if (longest->duration_ns && loss->shares.count > 1)
		snprintf(out, size, " (for up to %s)", units__duration(longest->duration_ns).text);
	else if (longest->duration_ns)
		snprintf(out, size, " (for %s%s)", units__duration(longest->duration_ns).text,
			 longest->gaps > 1 ? " in all" : "");
}

/* " in A (1), B (2), C (3) and 4 more". Nothing if the capture as a whole had the loss. */
static char *describe_processes(const struct loss *loss)
{
	size_t count = loss->shares.count;
	char *text;

	vec_for_each(share, &loss->shares)
		if (!share->process)
			return xstrdup("");
	text = xstrdup(" in");
	for (size_t i = 0; i < MIN(count, NAMES_SHOWN + 1); i++) {
		const struct process *process = loss->shares.items[i].process;
		const char *separator = !i ? "" : i + 1 == count ? " and" : ",";
		char *longer = i == NAMES_SHOWN && i + 1 < count
				       ? xasprintf("%s and %s%zu more", text,
						   loss->has_more_shares ? "over " : "", count - i)
				       : xasprintf("%s%s %.128s (%" PRId64 ")", text, separator,
						   process->name, process->pid);

		free(text);
		text = longer;
	}
	return text;
}

char *loss__describe(const struct loss *loss)
{
	char amount[80] = "", *processes = describe_processes(loss), *text;

	describe_amount(loss, amount, sizeof(amount));
	text = xasprintf("%s: %s%s%s%s%s.", loss__is_sampling(loss) ? "Sampled" : "Lost",
			 loss->what, amount, processes, loss->reason[0] ? ": " : "", loss->reason);
	free(processes);
	return text;
}
