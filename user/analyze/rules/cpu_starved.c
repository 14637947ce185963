/* Another process has the CPUs that this one is waiting for. */
#include <inttypes.h>

#include "base/text.h"
#include "user/analyze/rules/load.h"

/* The kernel counts a throttled thread as waiting for a CPU. */
static int64_t waited_ns(const struct counters_event *sum)
{
	return amount__known(amount__known(sum->run_queue_ns) - amount__known(sum->throttled_ns));
}

/* Processes of one name count as one, such as the compilers of a build. */
static struct tally_row find_busiest(const struct tally *neighbours)
{
	struct tally_row rows[8], busiest = { "", UNKNOWN };
	size_t count = tally__rank(neighbours, BY_NAME, NULL, rows, ARRAY_SIZE(rows));

	for (size_t i = 0; i < count; i++) {
		rows[i].weight = 0;
		tally_for_each(struct tally_entry, entry, neighbours)
			if (text__equal(entry->key.name, rows[i].name))
				amount__add(&rows[i].weight, entry->weight);
		if (rows[i].weight > busiest.weight)
			busiest = rows[i];
	}
	return busiest;
}

/*
 * Threads of one process also queue behind each other, which no neighbour is to blame for. So it
 * must have had as much CPU as most of the wait comes to, or else most of the host.
 */
static bool explains_the_wait(const struct tally_row *neighbour, const struct stretch *period)
{
	const struct counters_event *sum = &period->sum.counters;

	return neighbour->weight > sum->cpu_ns / 2 &&
	       (neighbour->weight > waited_ns(sum) / 2 ||
		(sum->host_busy_ns > 0 && neighbour->weight > sum->host_busy_ns / 2)) &&
	       stretch__sustains(period, FLOW(counters.neighbour_ns), NS_PER_SEC / 3);
}

/* The waiting alone, and one neighbour's part in it, must be as bad as gc_pressure would be. */
static bool starves_pauses(const struct observation *seen, const struct stretch *period,
			   const struct thresholds *limit)
{
	const struct pause_event *parts = &seen->gc.parts;

	return amount__share(parts->cpu_wait_ns, parts->pause_ns) > limit->starved_share &&
	       find_busiest(&seen->gc.neighbours).weight > parts->cpu_wait_ns / 2 &&
	       (stretch__share(period, FLOW(counters.gc_pause_ns)) > limit->pause_share ||
		seen->gc.longest.ns > limit->pause_ns);
}

/* Why the wait is no finding, or NULL. */
static const char *excuse_for(const struct observation *seen, const struct tally_row *neighbour,
			      bool explains)
{
	if (!explains)
		return "which no other process explains";
	if (text__starts_with(neighbour->name, "clrbpf"))
		return "for one that clrbpf had";
	if (tally__find(&seen->connected,
			(struct tally_key){ .name = neighbour->name, .id = UNKNOWN }))
		return "for one that its own client or server had";
	return NULL;
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(counters.run_queue_ns));
	const struct counters_event *sum = &period.sum.counters;
	int64_t waiting = amount__share(waited_ns(sum), MAX(period.sum.ns, NS_PER_SEC));
	bool in_work = waiting > limit->starved_share && waited_ns(sum) > sum->cpu_ns / 2;
	bool in_pauses = starves_pauses(seen, &period, limit);
	const struct tally *neighbours = in_pauses ? &seen->gc.neighbours : &seen->neighbours;
	struct tally_row neighbour = find_busiest(neighbours);
	const char *excuse =
		excuse_for(seen, &neighbour, in_pauses || explains_the_wait(&neighbour, &period));
	struct hot_method hot;

	if (!in_pauses && !in_work)
		return;
	if (excuse) {
		finding->note = xasprintf("waited %s for a CPU in %s, %s",
					  units__duration(waited_ns(sum)).text,
					  units__duration(period.sum.ns).text, excuse);
		return;
	}
	if (in_pauses)
		finding__say(finding, "%s of its GC pauses was spent waiting for a CPU",
			     PERCENT(amount__share(seen->gc.parts.cpu_wait_ns,
						   seen->gc.parts.pause_ns)));
	else
		finding__say(finding, "its threads waited %s for a CPU in %s",
			     units__duration(waited_ns(sum)).text,
			     units__duration(period.sum.ns).text);
	finding__say(finding, " that %s (pid %" PRId64 ") had", neighbour.name, neighbour.id);
	finding->severity = severity__of(waiting, limit->starved_share);
	finding->advice =
		"Limit or move that process, or give this one more CPU weight (a larger CPU "
		"request) or CPUs of its own.";
	/* Such a method counts as hot only because of the waiting. */
	hot = hot_method__find(seen);
	finding->explains = hot.load < limit->hotspot_share ? KIND(CPU_HOTSPOT) : 0;
	hot_method__free(&hot);

	finding__text(finding, "neighbour", neighbour.name);
	finding__number(finding, "neighbour_pid", MEASURE_ID, neighbour.id);
	finding__number(finding, "cpu_wait", MEASURE_NS, waited_ns(sum));
	finding__number(finding, "cpu", MEASURE_PERMILLE,
			stretch__share(&period, FLOW(counters.cpu_ns)));
	finding__pause_parts(finding, seen);
	finding__rank(finding, "had the CPU", MEASURE_NS, neighbours, BY_NAME);
}

const struct rule cpu_starved_rule = { SUBJECT_USAGE, judge, .by_period = true };
