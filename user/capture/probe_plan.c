#include "user/capture/tracer.h"

static const struct usdt_site *find(const struct probe_plan *plan, const char *event)
{
	return usdt_sites__find(&plan->target->runtime.image->sites, event);
}

bool probe_plan__has(const struct probe_plan *plan, const char *event)
{
	return find(plan, event) != NULL;
}

static bool add_site(struct probe_plan *plan, const struct usdt_site *site, unsigned int probe,
		     uint64_t semaphore)
{
	const struct wire_target *wire = plan->target->wire;
	struct uprobe_list *list = &plan->uprobes;

	if (!site || list->count == UPROBE_LIMIT)
		return false;
	list->offsets[list->count] = site->probe_offset;
	list->semaphores[list->count] = semaphore;
	list->cookies[list->count++] = COOKIE(wire->serial, wire->slot, probe, site->stack_used);
	return true;
}

static bool add(struct probe_plan *plan, const char *event, unsigned int probe, uint64_t semaphore)
{
	if (add_site(plan, find(plan, event), probe, semaphore))
		return true;
	plan->missing = event;
	return false;
}

bool probe_plan__add_offset(struct probe_plan *plan, uint64_t offset, unsigned int probe)
{
	return add_site(plan, &(struct usdt_site){ .probe_offset = offset }, probe, 0);
}

void probe_plan__add(struct probe_plan *plan, const char *event, unsigned int probe)
{
	add(plan, event, probe, 0);
}

void probe_plan__add_semaphore(struct probe_plan *plan, const char *event, const char *carrier,
			       unsigned int probe)
{
	const struct runtime *runtime = &plan->target->runtime;
	const struct usdt_site *site = find(plan, event);

	if (!site || plan->semaphore_count == HOLD_SEMAPHORE_LIMIT ||
	    !runtime_image__is_writable(runtime->image, site->state, sizeof(int)))
		plan->missing = event;
	else if (add(plan, carrier, probe, site->state_offset))
		plan->semaphores[plan->semaphore_count++] = (struct semaphore){
			.state = runtime->bias + site->state,
			.session_probes = runtime->bias + site->session_probes,
		};
}

void probe_plan__enable_gc(struct probe_plan *plan, bool verbose)
{
	const struct usdt_sites *sites = &plan->target->runtime.image->sites;

	if (sites->event_pipe.provider) {
		plan->needs.gc_masks = 1 << GC_MASK_INFORMATION | verbose << GC_MASK_VERBOSE;
		if (!sites->event_pipe.gc_masks[GC_MASK_INFORMATION])
			plan->missing = "its GC, which has no known switch";
		return;
	}
	if (sites->event_log) {
		plan->needs.event_log = true;
		return;
	}
	/* The semaphores hang on events that every runtime has, and raises only for GCGenAnalysis.
	 */
	probe_plan__add_semaphore(plan, "GCStart", "GenAwareBegin", PROBE_SEMAPHORE);
	if (verbose)
		probe_plan__add_semaphore(plan, "GCJoin_V2", "GenAwareEnd", PROBE_SEMAPHORE);
}
