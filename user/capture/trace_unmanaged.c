/*
 * Growth of native memory. The kernel samples new pages; once a second, each sample is looked up
 * in the process's page tables, so that what was given back does not pass for growth.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "user/capture/page_samples.h"
#include "user/capture/programs.h"
#include "user/capture/sample.h"
#include "user/capture/tracer.h"
#include "user/proc/gc_extent.h"
#include "user/proc/pagemap.h"
#include "user/stack/unwinder.h"

#define WHAT "unmanaged"
/* Each sample costs a read in every second, so past this many they are thinned. */
#define MOST_SAMPLES 2048
#define FEWEST_SAMPLES 128
#define SPLIT_INTERVAL_NS (5 * NS_PER_SEC)
/* A split takes no more than this part of the time. */
#define SPLIT_COST_FACTOR 500
#define DRAIN_INTERVAL_US 20000

struct native_growth {
	struct page_samples samples;
	int pagemap_fd;
	struct gc_extent gc_heap;
	int64_t checked_at, next_split;
	bool is_blind; /* its GC heap can never be found */
};

/* Not merely turned on by a view's focus, for a process that has caught its eye. */
static bool is_asked_for(const struct capture *capture)
{
	return capture->options->interest.subjects & SUBJECT_UNMANAGED;
}

/* False if that cannot be told just now. */
static bool find_gc_heap(struct target *target)
{
	struct native_growth *growth = target->native;
	int err = target->clr ? gc_extent__update(&growth->gc_heap, target->clr) : -ENOTSUP;

	if (err == -ENOTSUP && !growth->is_blind) {
		growth->is_blind = true;
		target__lost(target, WHAT, UNKNOWN, 0,
			     "its GC heap cannot be read, so native memory cannot be told from it");
	}
	for (size_t i = 0; !err && i < GC_RANGE_LIMIT; i++) {
		struct memory_range range = i < growth->gc_heap.ranges.count
						    ? growth->gc_heap.ranges.items[i]
						    : (struct memory_range){ 0 };

		target->wire->pages.gc_ranges[i].start = range.start;
		target->wire->pages.gc_ranges[i].end = range.end;
	}
	return !err;
}

static bool is_native(const struct native_growth *growth, const struct maps *maps, uint64_t address)
{
	const struct mapping *mapping = maps__find(maps, address);

	vec_for_each(range, &growth->gc_heap.ranges)
		if (address >= range->start && address < range->end)
			return false;
	return !mapping || memory_split__part_of(mapping) == MEMORY_NATIVE;
}

static void unregister(const struct target *target, const struct page_sample *page)
{
	struct wire_page_key key = { target->wire->serial, page->address };

	bpf_map_delete_elem(programs__map_fd(target->capture, "sampled_pages"), &key);
}

static void drop(const struct target *target, struct page_sample *page)
{
	unregister(target, page);
	page_samples__drop(&target->native->samples, page);
}

static void send_changes(const struct target *target)
{
	struct native_growth *growth = target->native;

	tally_for_each(struct stack_change, change, &growth->samples.changes) {
		struct event event = target__event(target, EVENT_UNMANAGED, growth->checked_at);

		event.unmanaged = change->bytes;
		event.stack = stack__ref(change->entry.key.stack);
		target__send(target, &event);
	}
	tally__free(&growth->samples.changes);
}

/* When the oldest sample that is not yet known to be kept was taken, or 0. */
static int64_t oldest_unchecked(const struct native_growth *growth)
{
	for (const struct page_sample *page = growth->samples.pages; page; page = page->hh.next)
		if (!page->is_kept)
			return page->touched_at;
	return 0;
}

static void release(const struct target *target, struct page_sample *page)
{
	unregister(target, page);
	page_samples__release(&target->native->samples, page);
}

/* Leaves only samples of native memory. False if the mappings could not be read. */
static bool drop_others(struct target *target)
{
	struct native_growth *growth = target->native;
	struct page_sample *page, *next;
	struct maps maps = { 0 };
	bool can_tell = !maps__read(&maps, target->pid) && !target__is_gone(target);

	HASH_ITER(hh, growth->samples.pages, page, next) {
		if (!growth->is_blind && (!can_tell || is_native(growth, &maps, page->address)))
			continue;
		/* A kept page was native once, so its address has been given to something else. */
		if (page->is_kept)
			release(target, page);
		else
			drop(target, page);
	}
	maps__free(&maps);
	return can_tell;
}

static void thin(struct target *target)
{
	struct page_samples *samples = &target->native->samples;
	size_t share = SAMPLED_PAGE_LIMIT / 2 / MAX(HASH_COUNT(target->capture->targets), 1);
	struct page_sample *page, *next;

	if (HASH_COUNT(samples->pages) <= MIN(MAX(share, FEWEST_SAMPLES), MOST_SAMPLES))
		return;
	page_samples__thin(samples);
	HASH_ITER(hh, samples->pages, page, next)
		if (!page->bytes)
			drop(target, page);
}

/* The ring must just have been drained, or a page that was given back and reused looks kept. */
static void check(struct target *target)
{
	struct native_growth *growth = target->native;
	bool may_keep = (find_gc_heap(target) || growth->is_blind) && oldest_unchecked(growth) &&
			drop_others(target);
	struct page_sample *page, *next;

	growth->checked_at = target->capture->drain_until;
	HASH_ITER(hh, growth->samples.pages, page, next) {
		int is_held = pagemap__is_held(growth->pagemap_fd, page->address);
		bool is_old = growth->checked_at - page->touched_at >= KEPT_AFTER_NS;

		if (is_held == UNKNOWN)
			break;
		/* A young one may be missing because its fault is still being handled. */
		if (!is_old)
			continue;
		if (!is_held)
			release(target, page);
		else if (!page->is_kept && may_keep)
			page_samples__keep(&growth->samples, page);
	}
	thin(target);
	send_changes(target);
}

static void send_split(struct target *target)
{
	struct native_growth *growth = target->native;
	int64_t now = clock__monotonic(), cpu_before = clock__read(CLOCK_THREAD_CPUTIME_ID);
	struct event event = target__event(target, EVENT_MEMORY, now);

	/* A runtime that is starting or collecting is asked again in a second. */
	if (!find_gc_heap(target) && !growth->is_blind)
		return;
	if (memory_split__read(&event.memory, target->pid, growth->gc_heap.ranges.items,
			       growth->gc_heap.ranges.count) &&
	    !target__is_gone(target))
		target__send(target, &event);
	/* More often at first: nothing can be read of a command once it has ended. */
	growth->next_split =
		now + MAX((clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * SPLIT_COST_FACTOR,
			  MIN(now - target->found_at, SPLIT_INTERVAL_NS));
}

static void begin(struct target *target)
{
	target->wire->pages.period = PAGE_SAMPLE_PERIOD;
	target->wire->pages.bytes_left = PAGE_SAMPLE_PERIOD / 2;
	target->native = xcalloc(1, sizeof(*target->native));
	target->native->samples = page_samples__make();
	target->native->checked_at = clock__monotonic();
	target->native->pagemap_fd = file__open_proc(target->pid, "pagemap", O_RDONLY);
	if (target->native->pagemap_fd < 0 && !target__is_gone(target))
		target__lost(target, WHAT, UNKNOWN, 0, "its /proc/PID/pagemap cannot be opened");
	if (is_asked_for(target->capture))
		send_split(target);
	else
		find_gc_heap(target);
	target__prepare_to_unwind(target);
}

static void forget_samples(struct target *target)
{
	struct native_growth *growth = target->native;

	if (!growth)
		return;
	while (growth->samples.pages)
		drop(target, growth->samples.pages);
	send_changes(target);
	close_fd(&growth->pagemap_fd);
	vec__free(&growth->gc_heap.ranges);
	free(growth);
	target->native = NULL;
}

static void unmanaged_turned(struct target *target, bool on)
{
	int64_t since;

	if (on) {
		begin(target);
		return;
	}
	since = oldest_unchecked(target->native);
	if (since && target->wire->ended)
		target__lost(target, WHAT, UNKNOWN, since,
			     "the process ended before its newest memory was seen to be kept");
	else if (since && target->native->checked_at - since >= KEPT_AFTER_NS)
		target__lost(
			target, WHAT, UNKNOWN, since,
			"its GC heap could not be listed, to tell its newest memory from that");
	forget_samples(target);
}

static void on_page_record(struct target *target, const struct wire_header *header)
{
	const struct wire_page *record = (const void *)header;
	struct stack_snapshot snapshot;
	struct page_sample *page;

	if (!target->native) {
		unregister(target, &(struct page_sample){ record->address });
	} else if (header->type == RECORD_PAGE) {
		page_samples__add(&target->native->samples, record->address, (int64_t)record->bytes,
				  (int64_t)header->time,
				  record__snapshot(header, &snapshot)
					  ? unwinder__walk(target__unwinder(target), &snapshot)
					  : NULL);
	} else if ((page = page_samples__find(&target->native->samples, record->address))) {
		page_samples__release(&target->native->samples, page);
	}
}

static void check_all(struct capture *capture)
{
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		/* This is also called whenever any process ends. */
		if (!target->native ||
		    capture->drain_until - target->native->checked_at < KEPT_AFTER_NS)
			continue;
		check(target);
		if (is_asked_for(capture) && clock__monotonic() >= target->native->next_split)
			send_split(target);
	}
}

/* Gives the last samples the time to prove that they are kept. */
static void finish_unmanaged(struct capture *capture)
{
	int64_t until = 0;

	capture__drain_events(capture);
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		if (!target->native || !is_asked_for(capture))
			continue;
		until = oldest_unchecked(target->native) ? capture->drain_until + KEPT_AFTER_NS
							 : until;
		send_split(target);
	}
	while (capture->drain_until < until) {
		usleep(DRAIN_INTERVAL_US);
		capture__drain_events(capture);
	}
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->native)
			check(target);
}

const struct tracer unmanaged_tracer = {
	.subject = SUBJECT_UNMANAGED,
	.what = WHAT,
	.programs =
		(const char *const[]){ "on_user_fault", "on_kernel_fault", "on_page_alloc", NULL },
	.turned = unmanaged_turned,
	.record = on_page_record,
	.finish = finish_unmanaged,
	.second = check_all,
};
