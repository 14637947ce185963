#include "user/analyze/thresholds.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

#define MEM_DOC "mem-doc"
#define OWN "our own"

struct threshold {
	const char *name;
	size_t offset;
	enum measure measure;
	const char *source, *meaning;
};

/* clang-format off */
#define THRESHOLDS(T) \
	T("paused", pause_share, PERMILLE, 50, MEM_DOC, "gc_pressure: share of the time paused") \
	T("pause", pause_ns, NS, 200 * NS_PER_MS, MEM_DOC, "gc_pressure: one pause") \
	T("suspend", suspend_ns, NS, 10 * NS_PER_MS, OWN, "slow_suspension: one suspension") \
	T("induced-gcs", induced_gcs, COUNT, 3, OWN, "induced_gc: calls within 10s") \
	T("loh-gcs", loh_gcs, COUNT, 3, OWN, "loh_churn: gen2 GCs within 10s") \
	T("throttled", throttled_share, PERMILLE, 100, OWN, "cpu_throttled: share of the time throttled") \
	T("starved", starved_share, PERMILLE, 300, OWN, "cpu_starved: wait for a CPU, as a share of the time") \
	T("hotspot", hotspot_share, PERMILLE, 700, OWN, "cpu_hotspot: share of a core in one method") \
	T("memory", memory_share, PERMILLE, 900, OWN, "memory_pressure: share of the limit in use") \
	T("growth", growth_rate, BYTES, 2 << 20, OWN, "memory_pressure: steady growth a second") \
	T("exceptions", exception_rate, COUNT, 100, OWN, "exception_storm: failures a second") \
	T("dynamic-methods", dynamic_method_rate, COUNT, 10, OWN, "jit_storm: methods a second, sustained") \
	T("lock-wait", lock_share, PERMILLE, 500, OWN, "lock_contention: wait for locks, as a share of the time") \
	T("stall", stall_ns, NS, 5 * NS_PER_SEC, OWN, "stalled: a wait that began within the window") \
	T("peer", peer_ns, NS, NS_PER_SEC, OWN, "slow_peer, stuck_awaits: an answer, or a wait in a queue") \
	T("connects", connect_rate, COUNT, 5, OWN, "connection_churn: connections a second, sustained") \
	T("spin", spin_share, PERMILLE, 250, OWN, "spinning: share of a core") \
	T("pool-growth", pool_growth, COUNT, 2, "tutorial", "threadpool_starvation: workers added while the rest block") \
	T("start-up", startup_ns, NS, 20 * NS_PER_SEC, OWN, "any rate: the age up to which a process can be starting")

#define DEFAULT(name, member, measure, value, source, meaning) .member = (value),
#define ROW(name, member, measure, value, source, meaning) \
	{ name, offsetof(struct thresholds, member), MEASURE_##measure, source, meaning },

const struct thresholds thresholds_default = { THRESHOLDS(DEFAULT) };
static const struct threshold table[] = { THRESHOLDS(ROW) };
/* clang-format on */

#define LARGEST_PERCENT 1e6

static int64_t *value_of(const struct thresholds *thresholds, const struct threshold *row)
{
	return (int64_t *)((char *)thresholds + row->offset);
}

static int parse_percent(const char *text, int64_t *permille)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || !(percent >= 0 && percent <= LARGEST_PERCENT))
		return -EINVAL;
	*permille = (int64_t)(percent * 10 + 0.5);
	return end[strspn(end, " %")] ? -EINVAL : 0;
}

static const char *parse_value(enum measure measure, const char *text, int64_t *value)
{
	switch (measure) {
	case MEASURE_PERMILLE:
		return parse_percent(text, value) ? "expected a percentage, such as 5%" : NULL;
	case MEASURE_NS:
		return units__parse_duration(text, 0, value)
			       ? "expected a time with its unit, such as 200ms"
			       : NULL;
	case MEASURE_BYTES:
		return units__parse_bytes(text, value) ? "expected a size, such as 2MB" : NULL;
	default:
		return units__parse_int(text, 0, INT32_MAX, value) ? "expected a whole number"
								   : NULL;
	}
}

/* Changes @setting. */
static const char *set_one(struct thresholds *thresholds, char *setting)
{
	char *name = setting + strspn(setting, " "), *value = strchr(name, '=');

	if (!value)
		return "expected NAME=VALUE, such as pause=50ms; --thresholds lists the names";
	if (text__ends_with(value, "/s"))
		value[strlen(value) - strlen("/s")] = '\0';
	name[strcspn(name, " =")] = '\0';
	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	for (const struct threshold *row = table; row < table + ARRAY_SIZE(table); row++)
		if (!strcasecmp(row->name, name))
			return parse_value(row->measure, value + 1, value_of(thresholds, row));
	return "no such threshold; 'clrbpf triage --thresholds' lists them";
}

const char *thresholds__set(struct thresholds *thresholds, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	const char *problem = NULL;

	while (rest && !problem)
		problem = set_one(thresholds, strsep(&rest, ","));
	free(copy);
	return problem;
}

void thresholds__print(const struct thresholds *thresholds, FILE *out)
{
	const char *const format = "%-16s %-8s %-9s %s\n";

	fprintf(out, format, "NAME", "VALUE", "SOURCE", "MEANING");
	for (const struct threshold *row = table; row < table + ARRAY_SIZE(table); row++)
		fprintf(out, format, row->name,
			measure__format(row->measure, *value_of(thresholds, row)).text, row->source,
			row->meaning);
	fputs("\nmem-doc:  Maoni Stephens, \".NET Memory Performance Analysis\"\n"
	      "tutorial: Microsoft, \"Debug ThreadPool Starvation\" (a starved pool adds 1 or 2 a "
	      "second)\n",
	      out);
}
