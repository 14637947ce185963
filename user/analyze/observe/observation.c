#include "user/analyze/observe/observation.h"

#include "user/analyze/pause_parts.h"

void observation__init(struct observation *seen, const struct process *process,
		       const struct host_event *host, const struct thresholds *limit)
{
	*seen = (struct observation){
		.process = process__ref(process),
		.host_cpus = host->cpus,
		.host_memory_bytes = host->memory_bytes,
		.startup.longest_ns = limit->startup_ns,
		.gc.latest = event__make(EVENT_GC, 0, NULL).gc,
		.usage = counters__unknown(),
	};
}

void observation__release(struct observation *seen)
{
	struct tally *tallies[] = {
		&seen->gc.induced, &seen->gc.neighbours,   &seen->gc.late_threads,
		&seen->neighbours, &seen->allocations,	   &seen->large_allocations,
		&seen->throws,	   &seen->throw_sites,	   &seen->throw_stacks,
		&seen->lock_waits, &seen->lock_owners,	   &seen->dynamic_methods,
		&seen->cpu,	   &seen->long_lock_waits, &seen->native_growth,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++)
		tally__free(tallies[i]);
	vec__free(&seen->timeline.intervals);
	tally__free(&seen->first_compiled);
	tally__free(&seen->connected);
	tally__free(&seen->runnable);
	tally__free(&seen->thread_cpu);
	failures__free(&seen->failures);
	threads__free(&seen->threads);
	heap_observation__free(&seen->heap);
	tally__free(&seen->finalizer.sightings);
	resource_observation__free(&seen->resources);
	blocked_threads__free(&seen->blocked);
	parked__free(&seen->awaits);
	parked__free(&seen->requests);
	peers__free(&seen->peers);
	event__free(seen->exit);
	process__unref(seen->process);
}

static void set_levels(struct observation *seen)
{
	const struct counters_event *usage = &seen->usage;
	int64_t *levels = seen->timeline.open.levels;

	levels[LEVEL_HEAP] = seen->gc.latest.heap_after_bytes;
	levels[LEVEL_OTHER] = counters__native_bytes(usage);
	levels[LEVEL_CODE] = usage->shared_code_bytes;
	levels[LEVEL_TMPFS] = counters__tmpfs_bytes(usage, usage->cgroup_tmpfs_bytes);
	levels[LEVEL_OBJECTS] = usage->heap_bytes;
	levels[LEVEL_FINALIZER_QUEUE] = usage->finalizer_queue;
	levels[LEVEL_ASSEMBLIES] = usage->assemblies;
	levels[LEVEL_DESCRIPTORS] = usage->open_files;
	levels[LEVEL_INOTIFY] = usage->inotify_instances;
	levels[LEVEL_THREADS] =
		usage->threads < 0 ? UNKNOWN : MAX(usage->threads - MAX(usage->pool_workers, 0), 0);
	levels[LEVEL_WORKERS] = usage->pool_workers;
	levels[LEVEL_QUEUE] = usage->pool_queue;
	levels[LEVEL_TIMERS] = usage->timers;
	levels[LEVEL_REQUESTS] = usage->requests_in_flight;
}

static void add_counters(struct observation *seen, const struct event *event)
{
	const struct counters_event *counters = &event->counters;

	tally__note(&seen->neighbours, counters->neighbour, counters->neighbour_pid, NULL,
		    counters->neighbour_ns);
	tally__note(&seen->connected, counters->neighbour, UNKNOWN, NULL,
		    counters->neighbour_connected);
	startup__end_interval(&seen->startup, event);
	/* The last counters of a process that has died show no memory. */
	if (counters->rss_bytes > 0) {
		seen->usage = *counters;
		seen->usage.neighbour = NULL;
	} else if (counters->memory_limit_bytes >= 0) {
		seen->usage.memory_limit_bytes = counters->memory_limit_bytes;
	}
	set_levels(seen);
	timeline__close(&seen->timeline, event);
}

static void keep_worst(struct worst_pause *worst, struct worst_pause pause)
{
	if (pause.ns > worst->ns)
		*worst = pause;
}

static void add_heap_size(struct gc_observation *seen, int64_t bytes)
{
	const int64_t kept = ARRAY_SIZE(seen->recent_heap_bytes);

	if (bytes < 0)
		return;
	if (!seen->collections || (seen->collections < kept && bytes < seen->early_heap_bytes))
		seen->early_heap_bytes = bytes;
	seen->recent_heap_bytes[seen->collections++ % kept] = bytes;
}

static void add_gc(struct observation *seen, const struct event *event)
{
	const struct gc_event *gc = &event->gc;
	struct time_span pauses[2];
	size_t count = gc_event__pauses(event, pauses);

	for (size_t i = 0; i < count; i++)
		keep_worst(&seen->gc.longest,
			   (struct worst_pause){ pauses[i].start, pauses[i].duration_ns,
						 gc->generation, gc->reason });
	/* Without its anatomy, a suspension has to be taken as it stands. */
	if (!seen->gc.parts.pause_ns)
		keep_worst(&seen->gc.slowest_suspension,
			   (struct worst_pause){ event->time, gc->suspend_ns });
	amount__add(&seen->gc.pause_ns, gc->pause_ns);
	amount__add(&seen->gc.suspend_ns, gc->suspend_ns);
	amount__add(&seen->gc.promoted_bytes, gc->promoted_bytes);
	amount__add(&seen->timeline.open.events.gc_allocated_bytes, gc->allocated_bytes);
	if (gc_reason__is_induced(gc->reason)) {
		amount__add(&seen->timeline.open.events.induced_gcs, 1);
		amount__add(&seen->gc.induced_pause_ns, gc->pause_ns);
		tally__note(&seen->gc.induced, NULL, UNKNOWN, event->stack, 1);
	} else if (gc->generation == 2 && (gc->reason == GC_REASON_ALLOC_LARGE ||
					   gc->reason == GC_REASON_OUT_OF_SPACE_LARGE)) {
		amount__add(&seen->timeline.open.events.loh_gcs, 1);
		amount__add(&seen->gc.loh_pause_ns, gc->pause_ns);
	}
	if (gc->heap_after_bytes >= 0 || !seen->gc.collections)
		seen->gc.latest = *gc;
	add_heap_size(&seen->gc, gc->heap_after_bytes);
}

static void add_pause(struct gc_observation *seen, const struct event *event)
{
	const struct pause_event *pause = &event->pause;

	if (!seen->parts.pause_ns)
		seen->slowest_suspension.ns = 0;
	pause__add(&seen->parts, pause);
	if (pause->estimated == true)
		amount__add(&seen->estimated_ns, pause->pause_ns);
	tally__note(&seen->neighbours, pause->neighbour, pause->neighbour_pid, NULL,
		    pause->neighbour_ns);
	/* With no late thread the time went elsewhere, as to a hypervisor. */
	if (pause->late_tid < 0)
		return;
	keep_worst(&seen->slowest_suspension,
		   (struct worst_pause){ event->time, pause->suspend_ns });
	tally__note(&seen->late_threads, NULL, pause->late_tid, event->stack, pause->suspend_ns);
}

static void add_throws(struct observation *seen, const struct throws_event *throws)
{
	char *both = throws->site ? xasprintf("%s in %s", throws->type ?: "?", throws->site) : NULL;

	tally__note(&seen->throws, throws->type, UNKNOWN, NULL, throws->count);
	tally__note(&seen->throw_sites, both ?: throws->type, UNKNOWN, NULL,
		    throws__failures(throws));
	amount__add(&seen->timeline.open.events.failures, throws__failures(throws));
	amount__add(&seen->rethrows, throws->rethrows);
	free(both);
}

/* As happens to the methods of a script or a plug-in that is loaded anew for each use. */
static bool is_compiled_again(struct observation *seen, const struct jit_event *jit)
{
	struct tally_key key = { .name = jit->method, .id = UNKNOWN };
	const struct tally_entry *entry;

	/* Each instantiation of a generic method has code of its own, under one name. */
	if (!jit->method || strchr(jit->method, '<') || jit->tier == JIT_TIER_1_OSR)
		return false;
	entry = tally__add(&seen->first_compiled, key, 1);
	return entry->weight > 2;
}

static void add_jit(struct observation *seen, const struct event *event)
{
	const struct jit_event *jit = &event->jit;

	/* The runtime makes a stub once for each P/Invoke or delegate shape. */
	if (jit->background > 0 || (jit->method && strstr(jit->method, "IL_STUB_")))
		return;
	if (jit->dynamic <= 0 && !is_compiled_again(seen, jit)) {
		seen->startup.first_calls++;
		return;
	}
	amount__add(&seen->timeline.open.events.dynamic_methods, 1);
	tally__note(&seen->dynamic_methods, NULL, UNKNOWN, event->stack, 1);
}

static void add_lock(struct observation *seen, const struct event *event)
{
	const struct lock_event *lock = &event->lock;

	tally__note(&seen->lock_waits, NULL, UNKNOWN, event->stack, lock->wait_ns);
	if (lock->owner_tid > 0)
		tally__note(&seen->lock_owners, NULL, lock->owner_tid, event->stack, lock->wait_ns);
	if (lock->wait_ns >= NS_PER_SEC) {
		tally__note(&seen->long_lock_waits, NULL, UNKNOWN, event->stack, lock->wait_ns);
		seen->long_lock_wait_ended = event__end(event);
	}
}

static void add_alloc(struct observation *seen, const struct event *event)
{
	const struct alloc_event *alloc = &event->alloc;

	tally__note(&seen->allocations, alloc->type, UNKNOWN, event->stack, alloc->bytes);
	if (alloc->heap == ALLOC_LARGE)
		tally__note(&seen->large_allocations, alloc->type, UNKNOWN, event->stack,
			    alloc->bytes);
}

static void add_unmanaged(struct observation *seen, const struct event *event)
{
	struct tally_key key = { .name = "", .id = UNKNOWN, .stack = event->stack };

	tally__note(&seen->native_growth, key.name, key.id, key.stack, event->unmanaged.kept_bytes);
	tally__subtract(&seen->native_growth, key, event->unmanaged.released_bytes);
}

static void add_sample(struct observation *seen, const struct event *event)
{
	const struct frame *method;

	if (event->sample.on_cpu <= 0)
		return;
	amount__add(&seen->timeline.open.events.sampled_ns, event->sample.weight_ns);
	if (stack__is_collecting(event->stack)) {
		amount__add(&seen->gc_cpu_ns, event->sample.weight_ns);
		return;
	}
	method = stack__app_frame(event->stack);
	tally__note(&seen->cpu, NULL, UNKNOWN, event->stack, event->sample.weight_ns);
	tally__note(&seen->thread_cpu, method ? method->name : NULL, event->tid, NULL,
		    event->sample.weight_ns);
}

void observation__add(struct observation *seen, const struct event *event)
{
	failures__add(&seen->failures, event);
	blocked_threads__handle(&seen->blocked, event);
	parked__add(&seen->awaits, SUBJECT_AWAITS, event);
	parked__add(&seen->requests, SUBJECT_REQUESTS, event);
	peers__add(&seen->peers, event);
	heap_observation__add(&seen->heap, event);
	finalizer_observation__add(&seen->finalizer, event);
	resource_observation__add(&seen->resources, event);
	switch (event->kind) {
	case EVENT_PROCESS:
		process__ref(event->process);
		process__unref(seen->process);
		seen->process = event->process;
		break;
	case EVENT_COUNTERS:
		add_counters(seen, event);
		break;
	case EVENT_GC:
		add_gc(seen, event);
		break;
	case EVENT_PAUSE:
		add_pause(&seen->gc, event);
		break;
	case EVENT_JIT:
		add_jit(seen, event);
		break;
	case EVENT_EXCEPTION:
		/* A rethrow shows where an await passed it on, not where it came from. */
		if (event->exception.rethrow <= 0)
			tally__note(&seen->throw_stacks, event->exception.type, UNKNOWN,
				    event->stack, 1);
		break;
	case EVENT_THROWS:
		add_throws(seen, &event->throws);
		break;
	case EVENT_LOCK:
		add_lock(seen, event);
		break;
	case EVENT_ALLOC:
		add_alloc(seen, event);
		break;
	case EVENT_UNMANAGED:
		add_unmanaged(seen, event);
		break;
	case EVENT_SAMPLE:
		add_sample(seen, event);
		break;
	case EVENT_THREAD:
		tally__note(&seen->runnable, NULL, event->tid, NULL,
			    event->thread.state == THREAD_RUNNING);
		threads__add(&seen->threads, event);
		break;
	case EVENT_EXIT:
		event__free(seen->exit);
		seen->exit = event__clone(event);
		break;
	default:
		break;
	}
}
