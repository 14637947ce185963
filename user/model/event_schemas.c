/* The fields of every event. Scripts and recordings depend on these names: add, never rename. */
#include "user/model/source.h"

const char *const gc_kind_names[] = { "blocking", "background", "foreground", NULL };
const char *const gc_reason_names[] = {
	"alloc_small",
	"induced",
	"low_memory",
	"empty",
	"alloc_large",
	"out_of_space_small",
	"out_of_space_large",
	"induced_not_forced",
	"stress",
	"induced_low_memory",
	"induced_compacting",
	"low_memory_host",
	"provisional_full",
	"low_memory_host_blocking",
	"bgc_tuning_small",
	"bgc_tuning_large",
	"bgc_stepping",
	"induced_aggressive",
	NULL,
};
const char *const jit_tier_names[] = {
	"min_opts",	      "full_opts",	    "tier0", "tier1", "tier1_osr",
	"tier0_instrumented", "tier1_instrumented", NULL,
};
const char *const lock_kind_names[] = { "monitor", "lock", NULL };
const char *const alloc_heap_names[] = { "small", "large", "pinned", NULL };
const char *const thread_state_names[] = { "running", "sleeping", "disk_wait", "stopped", NULL };
const char *const resource_kind_names[] = {
	"file",
	"socket",
	"accepted_socket",
	"pipe",
	"inotify",
	"other_descriptor",
	"thread",
	"assembly",
	"dynamic_assembly",
	"collectible_assembly",
	NULL,
};
const char *const protocol_names[] = {
	"other", "http/1", "http/2", "tls", "postgres", "redis", NULL,
};
const char *const route_grouping_names[] = { "route", "port", "path", NULL };
const char *const heap_generation_names[] = {
	"gen0", "gen1", "gen2", "loh", "poh", "frozen", NULL
};
const char *const await_kind_names[] = {
	"running",    "thread", "pool_thread", "semaphore", "channel", "delay", "socket",
	"connection", "pipe",	"task",	       "abandoned", "cycle",   "other", NULL,
};

/* clang-format off */
#define F(name, type, member, ...) { name, FIELD_##type, offsetof(struct event, member), __VA_ARGS__ }

/* The description of the field before covers this one too. An ENUM must be the last of them. */
#define DITTO NULL
/* The manual gives a description once if several events have it under the same name. */
#define THE_THREAD "the thread that it is about"
#define THE_PLACE "where it happened or waits; for async calls, their chain"

static const struct field host_fields[] = {
	F("hostname", TEXT, host.hostname, "the host's name, its kernel's release and clrbpf's version"),
	F("kernel", TEXT, host.kernel, DITTO),
	F("version", TEXT, host.version, DITTO),
	F("cpus", INT, host.cpus, "CPUs online, and physical memory"),
	F("memory_bytes", INT, host.memory_bytes, DITTO),
	F("subjects", INT, host.subjects, "bit masks of the [subjects](#subjects) that were traced, and of those that carry stacks"),
	F("stacks", INT, host.stacks, DITTO),
	F("sample_hz", INT, host.sample_hz, "CPU samples a second"),
	F("exception_type", TEXT, host.exception_type, "the --type that exceptions had to match"),
};

static const struct field exit_fields[] = {
	F("code", INT, exit.code, "its exit status, or the signal that ended it"),
	F("signal", INT, exit.signal, DITTO),
	F("sender", INT, exit.sender, "pid and name of another process that sent it a signal to end"),
	F("sender_name", TEXT, exit.sender_name, DITTO),
	F("oom_killed", BOOL, exit.oom_killed, "the kernel killed it for memory"),
	F("aborted", BOOL, exit.aborted, "it called abort, which ends PID 1 with SIGSEGV"),
	F("exec", BOOL, exit.exec, "it became another program"),
	F("lifetime_ms", MS, exit.lifetime_ns, "how long it ran"),
	F("unhandled", TEXT, exit.unhandled, "type and message of the exception that ended it"),
	F("last_exceptions", JSON, exit.last_exceptions, "its last few exceptions, oldest first"),
	F("stack", STACK, stack, "where the unhandled exception was thrown, else where it aborted or faulted, else the last throw"),
	F("faulted", BOOL, exit.faulted, "the processor refused an instruction, and that ended it"),
	F("fault_address", INT, exit.fault_address, "the address that the instruction tried to use"),
	F("stack_overflow", BOOL, exit.stack_overflow, "that address was past the end of the thread's stack"),
	F("failed_fast", BOOL, exit.failed_fast, "it called Environment.FailFast, as a failed assertion does, with this message (unless --no-messages)"),
	F("fail_fast_message", TEXT, exit.fail_fast_message, DITTO),
};

static const struct field lost_fields[] = {
	F("what", TEXT, lost.what, "what is missing, and how many"),
	F("count", INT, lost.count, DITTO),
	F("duration_ms", MS, lost.duration_ns, "the length of the gap, and why something is missing"),
	F("reason", TEXT, lost.reason, DITTO),
};

#define COUNTER(name, type, member, how, sources, meaning) \
	F(name, type, counters.member, meaning, .aggregation = AGGREGATE_##how, .subjects = (sources))

static const struct field counters_fields[] = {
	COUNTER("interval_ms", MS, interval_ns, SUM, 0, "length of the interval that starts at time"),
	COUNTER("gen0_count", INT, gc_count[0], SUM, SUBJECT_GC, "collections of each generation, and of an unknown one"),
	COUNTER("gen1_count", INT, gc_count[1], SUM, SUBJECT_GC, DITTO),
	COUNTER("gen2_count", INT, gc_count[2], SUM, SUBJECT_GC, DITTO),
	COUNTER("gc_unclassified", INT, gc_unclassified, SUM, SUBJECT_GC, DITTO),
	COUNTER("gc_pause_ms", MS, gc_pause_ns, SUM, SUBJECT_GC, "length of the GC pauses that ended"),
	COUNTER("jit_count", INT, jit_count, SUM, SUBJECT_JIT, "methods compiled, and the time that took"),
	COUNTER("jit_ms", MS, jit_ns, SUM, SUBJECT_JIT, DITTO),
	COUNTER("exception_count", INT, exception_count, SUM, SUBJECT_EXCEPTIONS | SUBJECT_USAGE, "throws, rethrows included"),
	COUNTER("lock_count", INT, lock_count, SUM, SUBJECT_LOCKS | SUBJECT_USAGE, "waits for a Monitor or a Lock, as Monitor.LockContentionCount"),
	COUNTER("lock_wait_ms", MS, lock_wait_ns, SUM, SUBJECT_LOCKS, "length of those that ended, less the untimed ones"),
	COUNTER("cpu_ms", MS, cpu_ns, SUM, SUBJECT_USAGE, "CPU time, user and system"),
	COUNTER("major_faults", INT, major_faults, SUM, SUBJECT_USAGE, "page faults that needed I/O"),
	COUNTER("run_queue_ms", MS, run_queue_ns, SUM, SUBJECT_USAGE, "time its threads were ready but had no CPU"),
	COUNTER("throttled_ms", MS, throttled_ns, SUM, SUBJECT_USAGE, "time its cgroup, or a parent, was throttled"),
	COUNTER("throttled_periods", INT, throttled_periods, SUM, SUBJECT_USAGE, "quota periods with throttling"),
	COUNTER("host_busy_ms", MS, host_busy_ns, SUM, SUBJECT_USAGE, "CPU time used on the whole host"),
	COUNTER("rss_bytes", INT, rss_bytes, LEVEL, SUBJECT_USAGE, "resident memory"),
	COUNTER("anon_bytes", INT, anon_bytes, LEVEL, SUBJECT_USAGE, "its parts: anonymous (the GC heap included), mapped files, and shared memory with tmpfs"),
	COUNTER("file_bytes", INT, file_bytes, LEVEL, SUBJECT_USAGE, DITTO),
	COUNTER("shmem_bytes", INT, shmem_bytes, LEVEL, SUBJECT_USAGE, DITTO),
	COUNTER("cgroup_bytes", INT, cgroup_bytes, LEVEL, SUBJECT_USAGE, "working set of the cgroup that limits it, and the tmpfs and shared memory in that"),
	COUNTER("cgroup_tmpfs_bytes", INT, cgroup_tmpfs_bytes, LEVEL, SUBJECT_USAGE, DITTO),
	COUNTER("memory_limit_bytes", INT, memory_limit_bytes, LEVEL, SUBJECT_USAGE, "the tightest limits of its cgroups"),
	COUNTER("cpu_limit_millicores", INT, cpu_limit_millicores, LEVEL, SUBJECT_USAGE, DITTO),
	COUNTER("threads", INT, threads, LEVEL, SUBJECT_USAGE, "all its threads, and the thread pool's workers"),
	COUNTER("pool_workers", INT, pool_workers, LEVEL, SUBJECT_USAGE, DITTO),
	COUNTER("gc_committed_bytes", INT, gc_committed_bytes, LEVEL, SUBJECT_USAGE, "memory committed to the GC heap"),
	F("neighbour_pid", INT, counters.neighbour_pid, "the busiest other process on its CPUs, and its name"),
	F("neighbour", TEXT, counters.neighbour, DITTO),
	COUNTER("neighbour_ms", MS, neighbour_ns, SUM, SUBJECT_USAGE, "its CPU time, with that of others of its name"),
	F("neighbour_connected", BOOL, counters.neighbour_connected, "it is a client or a server of this process"),
	COUNTER("heap_bytes", INT, heap_bytes, LEVEL, SUBJECT_USAGE, "objects on the GC heap, garbage included, as GC.GetTotalMemory"),
	COUNTER("allocated_bytes", INT, allocated_bytes, SUM, SUBJECT_USAGE, "allocated on the GC heap"),
	COUNTER("pool_queue", INT, pool_queue, LEVEL, SUBJECT_USAGE, "work items that wait for a thread-pool thread"),
	COUNTER("pool_completed", INT, pool_completed, SUM, SUBJECT_USAGE, "work items that the thread pool completed"),
	COUNTER("timers", INT, timers, LEVEL, SUBJECT_USAGE, "active timers"),
	COUNTER("finalizer_queue", INT, finalizer_queue, LEVEL, SUBJECT_USAGE, "dead objects that wait for their finalizer"),
	COUNTER("shared_code_bytes", INT, shared_code_bytes, LEVEL, SUBJECT_USAGE, "JIT code and loader heaps, where W^X makes them count as shared memory"),
	COUNTER("open_files", INT, open_files, LEVEL, SUBJECT_USAGE, "open file descriptors, sockets included"),
	COUNTER("requests_in_flight", INT, requests_in_flight, LEVEL, SUBJECT_USAGE, "requests that Kestrel is serving; null until it has had a connection"),
	COUNTER("lock_untimed_count", INT, lock_untimed_count, SUM, SUBJECT_LOCKS, "of lock_count, waits for a Lock on .NET 9 and 10, which have no lock event and no length"),
	COUNTER("lock_waiters", INT, lock_waiters, LEVEL, SUBJECT_LOCKS | SUBJECT_THREADS, "threads blocked on a Monitor or a Lock at the latest look, and those of them in a cycle"),
	COUNTER("deadlocked_threads", INT, deadlocked_threads, LEVEL, SUBJECT_LOCKS | SUBJECT_THREADS, DITTO),
	COUNTER("request_count", INT, request_count, SUM, SUBJECT_ROUTES, "requests that it answered; null until it has had one, and while some cannot be counted"),
	COUNTER("request_errors", INT, request_errors, SUM, SUBJECT_ROUTES, "of those, with a status of 500 or more, where that can be seen"),
	COUNTER("gc_other_pause_ms", MS, gc_other_pause_ns, SUM, SUBJECT_GC, "[pauses](gc.md#collections) that gc_pause_ms and the runtime's own total leave out"),
	COUNTER("heap_free_bytes", INT, heap_free_bytes, LEVEL, SUBJECT_USAGE, "free space between the objects on the GC heap"),
	COUNTER("heap_limit_bytes", INT, heap_limit_bytes, LEVEL, SUBJECT_USAGE, "the GC's hard limit, whether it was set or follows from a cgroup's"),
	COUNTER("assemblies", INT, assemblies, LEVEL, SUBJECT_USAGE, "loaded assemblies, emitted ones included"),
	COUNTER("open_files_limit", INT, open_files_limit, LEVEL, SUBJECT_USAGE, "its limit on descriptors"),
	COUNTER("thread_limit", INT, thread_limit, LEVEL, SUBJECT_USAGE, "the most threads that its cgroups leave it, or that its user may have in all"),
	COUNTER("inotify_instances", INT, inotify_instances, LEVEL, SUBJECT_RESOURCES, "its instances, null until it is seen to make one, and the most that its user may have in all"),
	COUNTER("inotify_limit", INT, inotify_limit, LEVEL, SUBJECT_RESOURCES, DITTO),
};

#define GENERATION(name, i, meaning) \
	F(name "_bytes", INT, gc.size_bytes[i], meaning), \
	F(name "_fragmentation_bytes", INT, gc.fragmentation_bytes[i], DITTO)

static const struct field gc_fields[] = {
	F("index", INT, gc.index, "the runtime's number for this collection"),
	F("generation", INT, gc.generation, "oldest generation collected"),
	F("kind", ENUM, gc.kind, "how it ran", gc_kind_names),
	F("reason", ENUM, gc.reason, "what triggered it", gc_reason_names),
	F("duration_ms", MS, gc.duration_ns, "from its start to its end"),
	F("pause_ms", MS, gc.pause_ns, "time the app was paused, over all its pauses"),
	F("suspend_ms", MS, gc.suspend_ns, "of that, waiting for threads to stop"),
	F("second_pause_time", TIME, gc.second_pause_time, "when a background GC paused again, and for how long"),
	F("second_pause_ms", MS, gc.second_pause_ns, DITTO),
	F("heap_before_bytes", INT, gc.heap_before_bytes, "size of the heap"),
	F("heap_after_bytes", INT, gc.heap_after_bytes, DITTO),
	F("allocated_bytes", INT, gc.allocated_bytes, "bytes allocated since the previous collection, in all and in a second"),
	F("allocation_rate", INT, gc.allocation_rate, DITTO),
	F("promoted_bytes", INT, gc.promoted_bytes, "what survived in the collected generations"),
	GENERATION("gen0", 0, "size of each generation afterwards, and the free space within it"),
	GENERATION("gen1", 1, DITTO),
	GENERATION("gen2", 2, DITTO),
	GENERATION("loh", 3, DITTO),
	GENERATION("poh", 4, DITTO),
	F("pinned_objects", INT, gc.pinned_objects, "pinned objects that it met, and GC handles in use"),
	F("handles", INT, gc.handles, DITTO),
	F("compacting", BOOL, gc.compacting, "it compacted instead of sweeping"),
	F("heaps", INT, gc.heaps, "number of heaps"),
	F("memory_load_percent", INT, gc.memory_load_percent, "memory in use, as the GC sees it"),
	F("tid", INT, tid, "the thread that triggered it, and its stack"),
	F("stack", STACK, stack, DITTO),
};

static const struct field pause_fields[] = {
	F("gc_index", INT, pause.gc_index, "the collection that it belongs to"),
	F("pause_ms", MS, pause.pause_ns, "its length"),
	F("suspend_ms", MS, pause.suspend_ns, "[its parts](gc.md#where-a-pause-goes); the last is time asleep for another reason"),
	F("work_ms", MS, pause.work_ns, DITTO),
	F("cpu_wait_ms", MS, pause.cpu_wait_ns, DITTO),
	F("throttled_ms", MS, pause.throttled_ns, DITTO),
	F("fault_ms", MS, pause.fault_ns, DITTO),
	F("other_ms", MS, pause.other_ns, DITTO),
	F("neighbour_pid", INT, pause.neighbour_pid, "the process that most had the CPU meanwhile, its name, and for how long"),
	F("neighbour", TEXT, pause.neighbour, DITTO),
	F("neighbour_ms", MS, pause.neighbour_ns, DITTO),
	F("suspend_cpu_wait_ms", MS, pause.suspend_cpu_wait_ns, "CPU wait and throttling while suspending"),
	F("estimated", BOOL, pause.estimated, "from one thread's totals, so work includes any faults"),
	F("late_tid", INT, pause.late_tid, "the last thread to stop, and its stack"),
	F("stack", STACK, stack, DITTO),
};

static const struct field jit_fields[] = {
	F("method", TEXT, jit.method, "the method, and how it was compiled"),
	F("tier", ENUM, jit.tier, DITTO, jit_tier_names),
	F("dynamic", BOOL, jit.dynamic, "it was made at run time"),
	F("background", BOOL, jit.background, "no app thread had to wait for it"),
	F("duration_ms", MS, jit.duration_ns, "time to compile"),
	F("il_bytes", INT, jit.il_bytes, "size of its IL and of its machine code"),
	F("native_bytes", INT, jit.native_bytes, DITTO),
	F("tid", INT, tid, THE_THREAD),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field exception_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("type", TEXT, exception.type, "its type and message"),
	F("message", TEXT, exception.message, DITTO),
	F("rethrow", BOOL, exception.rethrow, "it had been thrown before"),
	F("hresult", INT, exception.hresult, "its HResult, unsigned"),
	F("site", TEXT, exception.site, "the app's method nearest the throw, else the one that threw"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field throws_fields[] = {
	F("type", TEXT, throws.type, "as in `exception`"),
	F("site", TEXT, throws.site, DITTO),
	F("stack", STACK, stack, "that site alone, if it is known where in it they were thrown"),
	F("count", INT, throws.count, "all throws, and the rethrows among them"),
	F("rethrows", INT, throws.rethrows, DITTO),
	F("estimated", BOOL, throws.estimated, "a share of the throws that a sampled storm left unseen"),
};

static const struct field lock_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("wait_ms", MS, lock.wait_ns, "its length"),
	F("owner_tid", INT, lock.owner_tid, "the thread that held the lock when the wait began"),
	F("lock_id", INT, lock.lock_id, "tells the locks of one process apart"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field blocked_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("name", TEXT, blocked.name, "the waiting thread's name"),
	F("lock_kind", ENUM, blocked.lock_kind, "a Monitor or a System.Threading.Lock", lock_kind_names),
	F("lock_id", INT, blocked.lock_id, "tells the locks of one process apart"),
	F("lock_type", TEXT, blocked.lock_type, "type of the object that is locked"),
	F("lock_name", TEXT, blocked.lock_name, "a static field that holds it, if one was found"),
	F("timeout_ms", MS, blocked.timeout_ns, "how long it will wait in all; null for ever"),
	F("owner_tid", INT, blocked.owner_tid, "the thread that holds the lock, its name, and the app's innermost method on its stack"),
	F("owner_name", TEXT, blocked.owner_name, DITTO),
	F("owner_method", TEXT, blocked.owner_method, DITTO),
	F("abandoned", BOOL, blocked.abandoned, "a thread ended while it held the lock"),
	F("deadlock", INT, blocked.deadlock, "the lowest tid of the confirmed cycle that it is in; null if in none"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field alloc_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("type", TEXT, alloc.type, "type of the sampled object, and where it went"),
	F("heap", ENUM, alloc.heap, DITTO, alloc_heap_names),
	F("bytes", INT, alloc.bytes, "the allocation that this sample stands for"),
	F("object_bytes", INT, alloc.object_bytes, "size of the sampled object"),
	F("stack", STACK, stack, THE_PLACE),
	F("randomized", BOOL, alloc.randomized, "it was chosen at random; otherwise samples can fall into step with a loop"),
	F("corrected", BOOL, alloc.corrected, "its bytes are those that a census of gen0 found of its type"),
};

static const struct field sample_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("on_cpu", BOOL, sample.on_cpu, "it was running, not waiting"),
	F("weight_ms", MS, sample.weight_ns, "the time that this sample stands for"),
	F("idle", BOOL, sample.idle, "a pool or runtime thread that was waiting for work"),
	F("stack", STACK, stack, THE_PLACE),
	F("guessed", BOOL, sample.guessed, "the stack is that of a like wait, picked at random"),
};

static const struct field thread_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("name", TEXT, thread.name, "its name, which the kernel cuts to 15 bytes"),
	F("state", ENUM, thread.state, "what it is doing", thread_state_names),
	F("idle", BOOL, thread.idle, "a pool or runtime thread that is waiting for work"),
	F("cpu_ms", MS, thread.cpu_ns, "CPU time since it started"),
	F("switches", INT, thread.switches, "times it has left a CPU"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field runtime_fields[] = {
	F("tid", INT, tid, THE_THREAD),
	F("name", TEXT, runtime.name, "its name in its provider's manifest"),
	F("fields", JSON, runtime.fields, "its payload, by field name; null if that does not fit its description"),
	F("stack", STACK, stack, THE_PLACE),
	F("provider", TEXT, runtime.provider, "the runtime's own, or an `EventSource`'s name"),
};

static const struct field calls_fields[] = {
	F("method", TEXT, calls.method, "the method, and its calls that began"),
	F("count", INT, calls.count, DITTO),
	F("duration_ms", MS, calls.duration_ns, "duration of a call that ended"),
	F("threw", BOOL, calls.threw, "an exception ended it"),
	F("tid", INT, tid, THE_THREAD),
	F("stack", STACK, stack, "its caller"),
	F("guessed", BOOL, calls.guessed, "the end of an async call was paired with its start by its arguments alone"),
};

static const struct field unmanaged_fields[] = {
	F("kept_bytes", INT, unmanaged.kept_bytes, "new memory that is still held after half a second, and the sampled pages that stand for it"),
	F("samples", INT, unmanaged.samples, DITTO),
	F("released_bytes", INT, unmanaged.released_bytes, "given back, of what earlier events called kept"),
	F("churn_bytes", INT, unmanaged.churn_bytes, "new memory that was given back before it counted as kept"),
	F("stack", STACK, stack, "where it was first touched"),
};

static const struct field resource_fields[] = {
	F("kind", ENUM, resource.kind, "what was made", resource_kind_names),
	F("name", TEXT, resource.name, "of an assembly"),
	F("kept", INT, resource.kept, "new ones that are still there after half a second; assemblies count at once"),
	F("released", INT, resource.released, "ended, of what earlier events called kept; not known of assemblies"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field memory_fields[] = {
	F("rss_bytes", INT, memory.rss_bytes, "resident memory, which the next six add up to"),
	F("gc_heap_bytes", INT, memory.bytes[MEMORY_GC_HEAP], "the GC heap"),
	F("native_bytes", INT, memory.bytes[MEMORY_NATIVE], "malloc and other anonymous memory"),
	F("code_bytes", INT, memory.bytes[MEMORY_CODE], "JIT code and the loader's heaps"),
	F("stack_bytes", INT, memory.bytes[MEMORY_STACKS], "the stacks of its threads"),
	F("file_bytes", INT, memory.bytes[MEMORY_FILES], "mapped files, with its private copies of their pages"),
	F("tmpfs_bytes", INT, memory.bytes[MEMORY_TMPFS], "shared memory, and mapped files in tmpfs"),
	F("swap_bytes", INT, memory.swap_bytes, "swapped out, and so in none of these"),
};

#define SUM(name, type, member, meaning) F(name, type, member, meaning, .aggregation = AGGREGATE_SUM)
#define LEVEL(name, type, member, meaning) F(name, type, member, meaning, .aggregation = AGGREGATE_LEVEL)
#define PEAK(name, type, member, meaning) F(name, type, member, meaning, .aggregation = AGGREGATE_PEAK)
#define LATENCY(of) \
	F("p50_ms", MS, of.latency.p50_ns, "median and 99th percentile of the latency"), \
	F("p99_ms", MS, of.latency.p99_ns, DITTO), \
	SUM("total_ms", MS, of.latency.total_ns, "all latencies together"), \
	F("latencies", JSON, of.latency.histogram, "their histogram: pairs of nanoseconds and a count")

static const struct field peer_fields[] = {
	F("address", TEXT, peer.address, "the IP address and port that it connects to, or a Unix socket's path and null"),
	F("port", INT, peer.port, DITTO),
	F("protocol", ENUM, peer.protocol, "what its calls look like", protocol_names),
	F("multiplexed", BOOL, peer.multiplexed, "calls overlap or the peer pushes, so answers and latencies are null"),
	F("peer_pid", INT, peer.pid, "pid and name of the process behind that address, if it is on this host"),
	F("peer_process", TEXT, peer.name, DITTO),
	F("method", TEXT, peer.method, "the app's method that was seen to await it; from `peers` only"),
	SUM("interval_ms", MS, peer.interval_ns, "length of the interval that starts at time"),
	SUM("answers", INT, peer.answers, "calls that were answered"),
	SUM("overlapped", INT, peer.overlapped, "replies that could not be matched with one call, and are not among those"),
	LATENCY(peer),
	PEAK("longest_wait_ms", MS, peer.longest_wait_ns, "the longest that the peer was silent after a call, whatever the protocol"),
	F("unanswered", INT, peer.unanswered, "the sum of the next three"),
	LEVEL("waiting", INT, peer.waiting, "connections on which nothing has arrived since a call"),
	SUM("given_up", INT, peer.given_up, "such connections that the process closed"),
	SUM("dropped", INT, peer.dropped, "such connections that the peer closed or reset, or that timed out"),
	LEVEL("oldest_wait_ms", MS, peer.oldest_wait_ns, "age of the oldest call or connect that is waiting"),
	SUM("given_up_ms", MS, peer.given_up_ns, "the time that it waited before giving up, summed"),
	SUM("connects", INT, peer.connects, "connections made, and the time that they took"),
	SUM("connect_ms", MS, peer.connect_ns, DITTO),
	SUM("failed_connects", INT, peer.failed_connects, "connects that were refused, timed out or given up"),
	LEVEL("connecting", INT, peer.connecting, "connects in progress"),
	SUM("resets", INT, peer.resets, "connections that the peer reset"),
	SUM("retransmits", INT, peer.retransmits, "segments sent again, SYNs included"),
	LEVEL("open", INT, peer.open, "connections that the process has open, and those of them that the peer has closed"),
	LEVEL("close_wait", INT, peer.close_wait, DITTO),
	LEVEL("unread_bytes", INT, peer.unread_bytes, "arrived, and not yet read by the process"),
	SUM("sent_bytes", INT, peer.sent_bytes, "sent to the peer, and arrived from it"),
	SUM("received_bytes", INT, peer.received_bytes, DITTO),
};

static const struct field route_fields[] = {
	F("by", ENUM, route.by, "what its requests have in common", route_grouping_names),
	F("method", TEXT, route.method, "the HTTP method, unless by port"),
	F("route", TEXT, route.route, "the route's template; with --paths, a path that matches none"),
	F("port", INT, route.port, "the listening port, if by port; null for Unix sockets"),
	F("protocol", ENUM, route.protocol, "what the requests came in", protocol_names),
	SUM("interval_ms", MS, route.interval_ns, "length of the interval that starts at time"),
	SUM("count", INT, route.count, "requests answered; for HTTP/2 those received, and null inside TLS"),
	SUM("errors", INT, route.errors, "of those, with a status of 500 or more, and from 400 to 499"),
	SUM("client_errors", INT, route.client_errors, DITTO),
	SUM("aborted", INT, route.aborted, "requests whose connection ended before any response"),
	LATENCY(route),
	PEAK("max_ms", MS, route.max_ns, "the longest latency"),
};

static const struct field heap_fields[] = {
	F("duration_ms", MS, heap.duration_ns, "how long the look took"),
	F("count", INT, heap.count, "reachable objects; unknown in a census, like the garbage"),
	F("bytes", INT, heap.bytes, DITTO),
	F("garbage_count", INT, heap.garbage_count, "objects that nothing was seen to hold"),
	F("garbage_bytes", INT, heap.garbage_bytes, DITTO),
	F("free_bytes", INT, heap.free_bytes, "free space between objects"),
	F("total_bytes", INT, heap.total_bytes, "objects and free space in all generations, and how much of that was read and understood"),
	F("covered_bytes", INT, heap.covered_bytes, DITTO),
	F("dangling_references", INT, heap.dangling_references, "references of reachable objects that changed under the walk, and were not followed"),
	F("finalizer_queue", INT, heap.finalizer_queue, "dead objects that wait for their finalizer"),
	F("assemblies", INT, heap.assemblies, "loaded assemblies"),
	F("reader_bytes", INT, heap.reader_bytes, "the peak memory of the process that read it, or clrbpf's own if that is more"),
	F("only_type", TEXT, heap.only_type, "the --type that the nodes and holders are limited to"),
	F("incomplete", TEXT, heap.incomplete, "why it is only a part, or a census; null if it is whole"),
};

static const struct field heap_generation_fields[] = {
	F("generation", ENUM, heap_generation.generation, "which part of the heap", heap_generation_names),
	F("bytes", INT, heap_generation.bytes, "all its objects, the reachable ones, and the free space between objects"),
	F("reachable_bytes", INT, heap_generation.reachable_bytes, DITTO),
	F("free_bytes", INT, heap_generation.free_bytes, DITTO),
};

static const struct field heap_type_fields[] = {
	F("type", TEXT, heap_type.type, "the type and its reachable objects, which are unknown in a census"),
	F("count", INT, heap_type.count, DITTO),
	F("bytes", INT, heap_type.bytes, DITTO),
	F("all_count", INT, heap_type.all_count, "its objects, garbage included"),
	F("all_bytes", INT, heap_type.all_bytes, DITTO),
};

static const struct field heap_node_fields[] = {
	F("node", INT, heap_node.id, "its number within the look, from 1"),
	F("parent", INT, heap_node.parent, "the node that holds it, which came earlier; 0 for a root"),
	F("field", TEXT, heap_node.field, "the parent's field that leads to it, if one does"),
	F("label", TEXT, heap_node.label, "a root's name, or the short name of a type"),
	F("type", TEXT, heap_node.type, "the type of its objects; null for a root"),
	F("via", TEXT, heap_node.via, "for objects that several roots share, the shortest way from one of them"),
	F("count", INT, heap_node.count, "its objects, and their size with all that only they hold"),
	F("retained_bytes", INT, heap_node.retained_bytes, DITTO),
};

static const struct field heap_holder_fields[] = {
	F("root", TEXT, heap_holder.root, "a static, a thread, a kind of handle, or the timer or finalizer queue"),
	F("path", JSON, heap_holder.path, "the root, and each step down from it"),
	F("text", TEXT, heap_holder.text, "the same on one line, with counts; if shared, from the dominator on"),
	F("type", TEXT, heap_holder.type, "the objects at its end"),
	F("count", INT, heap_holder.count, DITTO),
	F("retained_bytes", INT, heap_holder.retained_bytes, "what it holds and no other line counts"),
	F("shared", BOOL, heap_holder.shared, "whether other roots hold it too, and the shortest way from one of them"),
	F("via", TEXT, heap_holder.via, DITTO),
};

static const struct field heap_pin_fields[] = {
	F("type", TEXT, heap_pin.type, "their type, and where they are"),
	F("generation", ENUM, heap_pin.generation, DITTO, heap_generation_names),
	F("count", INT, heap_pin.count, "their number and size"),
	F("bytes", INT, heap_pin.bytes, DITTO),
	F("free_bytes", INT, heap_pin.free_bytes, "the free space just before them, which compaction cannot close"),
};

static const struct field heap_assembly_fields[] = {
	F("name", TEXT, heap_assembly.name, "its simple name; null for those made with Reflection.Emit"),
	F("count", INT, heap_assembly.count, "how many of that name are loaded"),
};

#define AWAIT_TARGET(of) \
	F("waits_for", TEXT, of.wait.text, "what its innermost call waits for, in words and by kind"), \
	F("wait", ENUM, of.wait.kind, DITTO, await_kind_names), \
	F("peer_address", TEXT, of.wait.peer_address, "the peer that it waits on, or for a connection to"), \
	F("peer_port", INT, of.wait.peer_port, DITTO)

static const struct field await_fields[] = {
	F("count", INT, await.count, "chains that are alike"),
	AWAIT_TARGET(await),
	F("method", TEXT, await.method, "the app's innermost method"),
	F("request_method", TEXT, await.request_method, "the HTTP method and route template of the requests that they serve, if they do"),
	F("route", TEXT, await.route, DITTO),
	F("idle", BOOL, await.idle, "the framework's plumbing, which waits for work"),
	F("tid", INT, tid, "a thread that one of them blocks"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field awaits_fields[] = {
	F("duration_ms", MS, chains.duration_ns, "how long the look took"),
	F("count", INT, chains.count, "chains that are not idle, and those that are"),
	F("idle_count", INT, chains.idle_count, DITTO),
	F("torn", INT, chains.torn, "chains that changed at every reading, and were left out"),
	F("incomplete", TEXT, chains.incomplete, "what could not be found out; null if it is whole"),
};

static const struct field request_fields[] = {
	F("method", TEXT, request.method, "its HTTP method; OTHER for one that is not standard"),
	F("route", TEXT, request.route, "its route template; null before routing, or if none matched"),
	F("path", TEXT, request.path, "its path, only with --paths"),
	F("protocol", TEXT, request.protocol, "HTTP/1.1, HTTP/2 and so on"),
	F("age_ms", MS, request.age_ns, "since the app was given it; null if the app did not note that"),
	F("client_gone", BOOL, request.client_gone, "its client has disconnected, or has cancelled it"),
	AWAIT_TARGET(request),
	F("tid", INT, tid, "the thread that it blocks"),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field requests_fields[] = {
	F("duration_ms", MS, chains.duration_ns, "how long the look took"),
	F("count", INT, chains.count, "requests in flight"),
	F("torn", INT, chains.torn, "others, which changed at every reading or ended before it"),
	F("incomplete", TEXT, chains.incomplete, "what could not be found out; null if it is whole"),
};

static const struct field request_sample_fields[] = {
	F("method", TEXT, request_sample.method, "their HTTP method and route template"),
	F("route", TEXT, request_sample.route, DITTO),
	F("count", INT, request_sample.count, "their number, and the time that they stand for together"),
	F("weight_ms", MS, request_sample.weight_ns, DITTO),
	AWAIT_TARGET(request_sample),
	F("stack", STACK, stack, THE_PLACE),
};

static const struct field endpoint_fields[] = {
	F("method", TEXT, endpoint.method, "an HTTP method that it takes, or null for any, and its template"),
	F("route", TEXT, endpoint.route, DITTO),
};

#define SCHEMA(name, meaning) { #name, meaning, name##_fields, ARRAY_SIZE(name##_fields) }

static const struct schema schemas[EVENT_KIND_COUNT] = {
	[EVENT_HOST] = SCHEMA(host, "The start of a capture."),
	[EVENT_EXIT] = SCHEMA(exit, "The end of a process."),
	[EVENT_LOST] = SCHEMA(lost, "Something that happened, or may have, and was not seen."),
	[EVENT_COUNTERS] = SCHEMA(counters, "Totals and resource use of one process over about a second."),
	[EVENT_GC] = SCHEMA(gc, "A garbage collection."),
	[EVENT_PAUSE] = SCHEMA(pause, "Where the time of one GC pause went."),
	[EVENT_JIT] = SCHEMA(jit, "A compiled method."),
	[EVENT_EXCEPTION] = SCHEMA(exception, "A throw."),
	[EVENT_THROWS] = SCHEMA(throws, "The number of throws of one type and site in an interval: exact, unless `estimated`."),
	[EVENT_LOCK] = SCHEMA(lock, "A wait for a Monitor that another thread held."),
	[EVENT_BLOCKED] = SCHEMA(blocked, "A thread that is blocked on a Monitor or a Lock, in a look at all of them.\n"
		"`stack` and `owner_method` are known where threads or their waits are traced too."),
	[EVENT_ALLOC] = SCHEMA(alloc, "A sample of allocation."),
	[EVENT_SAMPLE] = SCHEMA(sample, "A sample of a thread's time."),
	[EVENT_THREAD] = SCHEMA(thread, "One thread, in a snapshot of all of them."),
	[EVENT_RUNTIME] = SCHEMA(runtime, "An event as the runtime raised it."),
	[EVENT_CALLS] = SCHEMA(calls, "A call began or ended, as recordings hold it.\n"
		"One with no count and no duration marks the start or the end of the watch.\n"
		"`clrbpf calls --json` prints [their sum](cpu.md#calls-of-one-method) instead."),
	[EVENT_UNMANAGED] = SCHEMA(unmanaged, "What became, in about a second, of the native memory that one stack touched first.\n"
		"Estimated from samples. Its growth is the sum of `kept_bytes` less that of `released_bytes`."),
	[EVENT_MEMORY] = SCHEMA(memory, "What a process's resident memory is made of."),
	[EVENT_RESOURCE] = SCHEMA(resource, "What became of the descriptors, threads or assemblies that one stack made. `triage` traces\n"
		"them while they pile up. Past 32 a second they are estimated from samples."),
	[EVENT_PEER] = SCHEMA(peer, "The [calls to one address](slow-requests.md#which-dependency-is-slow), with the latency from sending each\n"
		"to its answer. Recordings hold one a second, and `clrbpf peers --json` prints one for the whole run."),
	[EVENT_ROUTE] = SCHEMA(route, "The requests of one route or listening port, with their [latency](slow-requests.md#rate-latency-and-errors).\n"
		"Recordings hold one a second, and `clrbpf requests -d --json` prints one for the whole run."),
	[EVENT_HEAP_GENERATION] = SCHEMA(heap_generation, "One generation, in a look at the heap."),
	[EVENT_HEAP_TYPE] = SCHEMA(heap_type, "The objects of one type, in a look at the heap.\n"
		"`clrbpf heap -d` adds `growth_count` and `growth_bytes`."),
	[EVENT_HEAP_NODE] = SCHEMA(heap_node, "Objects of one type that are held alike: a node of a look's dominator tree."),
	[EVENT_HEAP_HOLDER] = SCHEMA(heap_holder, "One of the largest holders, in a look at the heap.\n"
		"`clrbpf heap -d` adds `growth_bytes`."),
	[EVENT_HEAP_PIN] = SCHEMA(heap_pin, "Objects of one type that handles pin, outside the pinned heap."),
	[EVENT_HEAP_ASSEMBLY] = SCHEMA(heap_assembly, "The loaded assemblies of one name, in a look at the heap."),
	[EVENT_HEAP] = SCHEMA(heap, "A look at the heap. It follows its parts, which have the same time."),
	[EVENT_AWAIT] = SCHEMA(await, "Chains of pending async calls that are alike, in a look at all of them."),
	[EVENT_AWAITS] = SCHEMA(awaits, "A look at pending async calls. It follows its parts, which have the same time."),
	[EVENT_REQUEST] = SCHEMA(request, "A request that is in flight in Kestrel, in a look at all of them."),
	[EVENT_REQUESTS] = SCHEMA(requests, "A look at requests in flight. It follows its parts, which have the same time."),
	[EVENT_REQUEST_SAMPLE] = SCHEMA(request_sample, "Requests that one sample found in flight at the same place."),
	[EVENT_ENDPOINT] = SCHEMA(endpoint, "A route that an ASP.NET Core app serves."),
};
/* clang-format on */

const struct schema *event__schema(enum event_kind kind)
{
	return kind == EVENT_PROCESS ? &process_schema : &schemas[kind];
}
