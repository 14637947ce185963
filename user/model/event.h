/*
 * What live capture and replay produce, and every view consumes. event_schemas.c says what each
 * field means. Durations are in nanoseconds, and any number may be UNKNOWN.
 *
 * A stream opens with EVENT_HOST. EVENT_PROCESS comes before all else about a process and
 * EVENT_EXIT after it. Events come in the order in which they ended; @time is when they began.
 */
#pragma once

#include "base/providers.h"
#include "user/model/process.h"
#include "user/model/stack.h"

enum event_kind {
	EVENT_HOST,
	EVENT_PROCESS, /* its fields are those of @process */
	EVENT_EXIT,
	EVENT_LOST,
	EVENT_COUNTERS,
	EVENT_GC,
	EVENT_PAUSE,
	EVENT_JIT,
	EVENT_EXCEPTION,
	EVENT_THROWS,
	EVENT_LOCK,
	EVENT_ALLOC,
	EVENT_SAMPLE,
	EVENT_THREAD,
	EVENT_RUNTIME,
	EVENT_CALLS,
	EVENT_UNMANAGED,
	EVENT_MEMORY,
	EVENT_BLOCKED,
	EVENT_PEER,
	EVENT_ROUTE,
	/* One look at a heap: its parts, all with one time, and then EVENT_HEAP. */
	EVENT_HEAP_GENERATION,
	EVENT_HEAP_TYPE,
	EVENT_HEAP_NODE,
	EVENT_HEAP_HOLDER,
	EVENT_HEAP_PIN,
	EVENT_HEAP_ASSEMBLY,
	EVENT_HEAP,
	/* The same for a look at pending async calls, and for one at requests in flight. */
	EVENT_AWAIT,
	EVENT_AWAITS,
	EVENT_REQUEST,
	EVENT_REQUESTS,
	EVENT_REQUEST_SAMPLE,
	EVENT_ENDPOINT,
	EVENT_RESOURCE,
	EVENT_KIND_COUNT,
};

struct host_event {
	const char *hostname, *kernel, *version;
	int64_t cpus, memory_bytes;
	int64_t subjects, stacks; /* masks of enum subject */
	int64_t sample_hz;
	const char *exception_type;
};

struct exit_event {
	int64_t code, signal;
	int64_t sender;
	const char *sender_name;
	int64_t oom_killed, exec;
	int64_t lifetime_ns;
	const char *unhandled;
	const char *last_exceptions;
	int64_t aborted;
	int64_t faulted, fault_address, stack_overflow;
	int64_t failed_fast;
	const char *fail_fast_message;
};

/* In the reason of an EVENT_LOST that is deliberate sampling. Recordings hold these words. */
#define LOST_ON_PURPOSE "to keep the cost down"

struct lost_event {
	const char *what;
	int64_t count;
	int64_t duration_ns;
	const char *reason;
};

/* Sent for each process every second, and once more when it exits or the capture ends. */
struct counters_event {
	int64_t interval_ns;

	/* During the interval. Counted in the kernel, so exact whatever happened to events. */
	int64_t gc_count[3]; /* a collection counts under its own generation only */
	int64_t gc_unclassified;
	int64_t gc_pause_ns, gc_other_pause_ns;
	int64_t jit_count, jit_ns;
	int64_t exception_count;
	int64_t lock_count, lock_untimed_count, lock_wait_ns;
	int64_t request_count, request_errors;

	/* At the latest look at its locks. */
	int64_t lock_waiters, deadlocked_threads;

	/* During the interval, with SUBJECT_USAGE. */
	int64_t cpu_ns, major_faults;
	int64_t run_queue_ns;
	int64_t throttled_ns, throttled_periods;
	int64_t host_busy_ns;
	int64_t allocated_bytes, pool_completed;

	/* At its end, with SUBJECT_USAGE. */
	int64_t rss_bytes, anon_bytes, file_bytes, shmem_bytes, shared_code_bytes;
	int64_t cgroup_bytes, cgroup_tmpfs_bytes, memory_limit_bytes;
	int64_t cpu_limit_millicores;
	int64_t threads, pool_workers;
	int64_t gc_committed_bytes, heap_bytes;
	int64_t pool_queue, timers, finalizer_queue, open_files;
	int64_t requests_in_flight;
	int64_t heap_free_bytes, heap_limit_bytes, assemblies;
	int64_t open_files_limit, thread_limit;

	/* With SUBJECT_RESOURCES, once it has made an inotify instance. */
	int64_t inotify_instances, inotify_limit;

	/* With SUBJECT_USAGE, once its threads have had to wait for a CPU. */
	int64_t neighbour_pid, neighbour_ns;
	const char *neighbour;
	int64_t neighbour_connected;
};

enum gc_kind {
	GC_BLOCKING,
	GC_BACKGROUND,
	GC_FOREGROUND, /* a young collection inside a background one */
};

/* The runtime's own numbers. */
enum gc_reason {
	GC_REASON_ALLOC_SMALL,
	GC_REASON_INDUCED,
	GC_REASON_LOW_MEMORY,
	GC_REASON_EMPTY,
	GC_REASON_ALLOC_LARGE,
	GC_REASON_OUT_OF_SPACE_SMALL,
	GC_REASON_OUT_OF_SPACE_LARGE,
	GC_REASON_INDUCED_NOT_FORCED,
	GC_REASON_STRESS,
	GC_REASON_INDUCED_LOW_MEMORY,
	GC_REASON_INDUCED_COMPACTING,
	GC_REASON_LOW_MEMORY_HOST,
	GC_REASON_PROVISIONAL_FULL,
	GC_REASON_LOW_MEMORY_HOST_BLOCKING,
	GC_REASON_BGC_TUNING_SMALL,
	GC_REASON_BGC_TUNING_LARGE,
	GC_REASON_BGC_STEPPING,
	GC_REASON_INDUCED_AGGRESSIVE,
};

/* Generations 0, 1 and 2, the large object heap and the pinned object heap. */
#define GC_GENERATIONS 5
#define OLDEST_GENERATION 2

struct gc_event {
	int64_t index, generation, kind, reason;
	int64_t duration_ns;
	int64_t pause_ns, suspend_ns; /* over both pauses of a background GC */
	int64_t second_pause_time, second_pause_ns;
	int64_t heap_before_bytes, heap_after_bytes;
	int64_t allocated_bytes, allocation_rate;
	int64_t promoted_bytes;
	int64_t size_bytes[GC_GENERATIONS], fragmentation_bytes[GC_GENERATIONS];
	int64_t pinned_objects, handles;
	int64_t compacting;
	int64_t heaps, memory_load_percent;
};

/* Where the time of one pause went. Comes just before the EVENT_GC that it belongs to. */
struct pause_event {
	int64_t gc_index;
	int64_t pause_ns;
	int64_t suspend_ns, work_ns, cpu_wait_ns, throttled_ns, fault_ns, other_ns;
	int64_t neighbour_pid, neighbour_ns;
	const char *neighbour;
	int64_t suspend_cpu_wait_ns;
	int64_t late_tid; /* the event's stack is this thread's */
	int64_t estimated;
};

enum jit_tier {
	JIT_TIER_MIN_OPTS,
	JIT_TIER_FULL_OPTS,
	JIT_TIER_0,
	JIT_TIER_1,
	JIT_TIER_1_OSR,
	JIT_TIER_0_INSTRUMENTED,
	JIT_TIER_1_INSTRUMENTED,
};

struct jit_event {
	const char *method;
	int64_t tier, dynamic, background;
	int64_t duration_ns;
	int64_t il_bytes, native_bytes;
};

struct exception_event {
	const char *type, *message;
	int64_t rethrow;
	int64_t hresult;
	const char *site;
};

/* Exact counts from the kernel, sent just before each EVENT_COUNTERS, for the same interval. */
struct throws_event {
	const char *type, *site;
	int64_t count, rethrows;
	int64_t estimated;
};

struct lock_event {
	int64_t wait_ns;
	int64_t owner_tid;
	int64_t lock_id;
};

enum lock_kind {
	LOCK_KIND_MONITOR,
	LOCK_KIND_LOCK,
};

/* Those of one look have one time, which is that of the EVENT_THREADs if there are any. */
struct blocked_event {
	const char *name;
	int64_t lock_kind, lock_id;
	const char *lock_type, *lock_name;
	int64_t timeout_ns;
	int64_t owner_tid;
	const char *owner_name, *owner_method;
	int64_t abandoned, deadlock;
};

enum alloc_heap {
	ALLOC_SMALL,
	ALLOC_LARGE,
	ALLOC_PINNED,
};

struct alloc_event {
	const char *type;
	int64_t heap;
	int64_t bytes;
	int64_t object_bytes;
	int64_t randomized, corrected;
};

/* What became of the native memory that one stack was the first to touch. */
struct unmanaged_event {
	int64_t kept_bytes, samples;
	int64_t released_bytes; /* of what earlier events called kept */
	int64_t churn_bytes;
};

enum resource_kind {
	RESOURCE_FILE,
	RESOURCE_SOCKET,
	RESOURCE_ACCEPTED_SOCKET,
	RESOURCE_PIPE,
	RESOURCE_INOTIFY,
	RESOURCE_OTHER_DESCRIPTOR,
	RESOURCE_THREAD,
	RESOURCE_ASSEMBLY,
	RESOURCE_DYNAMIC_ASSEMBLY,
	RESOURCE_COLLECTIBLE_ASSEMBLY,
	RESOURCE_KIND_COUNT,
};

/* What became of the descriptors, threads or assemblies that one stack made. */
struct resource_event {
	int64_t kind;
	const char *name;
	int64_t kept, released;
};

/* The parts of a process's resident memory. */
enum memory_part {
	MEMORY_GC_HEAP,
	MEMORY_NATIVE,
	MEMORY_CODE,
	MEMORY_STACKS,
	MEMORY_FILES,
	MEMORY_TMPFS,
	MEMORY_PART_COUNT,
};

struct memory_event {
	int64_t bytes[MEMORY_PART_COUNT];
	int64_t rss_bytes, swap_bytes;
};

struct sample_event {
	int64_t on_cpu;
	int64_t weight_ns;
	int64_t idle;
	int64_t guessed;
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_SLEEPING,
	THREAD_DISK_WAIT,
	THREAD_STOPPED,
};

struct thread_event {
	const char *name;
	int64_t state;
	int64_t idle;
	int64_t cpu_ns, switches;
};

struct runtime_event {
	const char *name;
	const char *fields;
	const char *provider;
};

/* Whether its provider is the runtime's own. Recordings of the first release name none. */
static inline bool runtime_event__is_native(const struct runtime_event *event)
{
	return !event->provider || !strcmp(event->provider, RUNTIME_PROVIDER);
}

/* A call began, with its callers as the stack, or one ended, with a duration and a count of 0. */
struct calls_event {
	const char *method;
	int64_t count;
	int64_t duration_ns, threw;
	int64_t guessed;
};

enum protocol {
	PROTOCOL_OTHER,
	PROTOCOL_HTTP1,
	PROTOCOL_HTTP2,
	PROTOCOL_TLS,
	PROTOCOL_POSTGRES,
	PROTOCOL_REDIS,
};

/* The times of the exchanges that could be timed. */
struct latency {
	int64_t total_ns, p50_ns, p99_ns;
	const char *histogram; /* from histogram__encode() */
};

/* What passed between a process and one address that it calls, in an interval. */
struct peer_event {
	const char *address;
	int64_t port;
	int64_t protocol, multiplexed;
	int64_t pid;
	const char *name;
	const char *method;
	int64_t interval_ns;

	int64_t answers, overlapped;
	struct latency latency;
	int64_t longest_wait_ns;
	int64_t unanswered, given_up, given_up_ns, dropped;
	int64_t connects, connect_ns, failed_connects, resets, retransmits;
	int64_t sent_bytes, received_bytes;

	/* At its end. */
	int64_t waiting, oldest_wait_ns;
	int64_t connecting, open, close_wait, unread_bytes;
};

enum route_grouping {
	BY_ROUTE,
	BY_PORT,
	BY_PATH,
};

/* The requests that a process finished in an interval, of one route or one listening port. */
struct route_event {
	int64_t by;
	const char *method, *route;
	int64_t port, protocol;
	int64_t interval_ns;
	int64_t count, errors, client_errors, aborted;
	struct latency latency;
	int64_t max_ns;
};

/* The @what of an EVENT_LOST for a look that failed. */
#define HEAP_LOST "heap"

/* In a census, which could not follow references, all that is about reachability is UNKNOWN. */
struct heap_event {
	int64_t duration_ns;
	int64_t count, bytes, garbage_count, garbage_bytes, free_bytes;
	int64_t total_bytes, covered_bytes;
	int64_t dangling_references;
	int64_t finalizer_queue, assemblies;
	int64_t reader_bytes;
	const char *only_type;
	const char *incomplete;
};

struct heap_generation_event {
	int64_t generation;
	int64_t bytes, reachable_bytes, free_bytes;
};

struct heap_type_event {
	const char *type;
	int64_t count, bytes;
	int64_t all_count, all_bytes;
};

struct heap_node_event {
	int64_t id, parent;
	const char *field, *label, *type, *via;
	int64_t count, retained_bytes;
};

struct heap_holder_event {
	const char *root, *path, *text, *type, *via;
	int64_t count, retained_bytes, shared;
};

struct heap_pin_event {
	const char *type;
	int64_t generation;
	int64_t count, bytes, free_bytes;
};

struct heap_assembly_event {
	const char *name;
	int64_t count;
};

enum await_kind {
	AWAIT_RUNNING,
	AWAIT_THREAD,
	AWAIT_POOL_THREAD,
	AWAIT_SEMAPHORE,
	AWAIT_CHANNEL,
	AWAIT_DELAY,
	AWAIT_SOCKET,
	AWAIT_CONNECTION,
	AWAIT_PIPE,
	AWAIT_TASK,
	AWAIT_ABANDONED,
	AWAIT_CYCLE,
	AWAIT_OTHER,
};

/* What a chain of async calls finally waits for. */
struct await_target {
	int64_t kind;
	const char *text;
	const char *peer_address;
	int64_t peer_port;
};

struct await_event {
	int64_t count;
	struct await_target wait;
	const char *method;
	const char *request_method, *route;
	int64_t idle;
};

struct request_event {
	const char *method, *route, *path, *protocol;
	int64_t age_ns, client_gone;
	struct await_target wait;
};

/* Of EVENT_AWAITS and EVENT_REQUESTS. */
struct chains_event {
	int64_t duration_ns;
	int64_t count, idle_count, torn;
	const char *incomplete;
};

struct request_sample_event {
	const char *method, *route;
	int64_t count, weight_ns;
	struct await_target wait;
};

struct endpoint_event {
	const char *method, *route;
};

struct event {
	enum event_kind kind;
	int64_t time;		       /* since 1970, UTC */
	const struct process *process; /* NULL if it is about the whole capture */
	int64_t tid;
	const struct stack *stack;
	union {
		struct host_event host;
		struct exit_event exit;
		struct lost_event lost;
		struct counters_event counters;
		struct gc_event gc;
		struct pause_event pause;
		struct jit_event jit;
		struct exception_event exception;
		struct throws_event throws;
		struct lock_event lock;
		struct blocked_event blocked;
		struct alloc_event alloc;
		struct sample_event sample;
		struct thread_event thread;
		struct runtime_event runtime;
		struct calls_event calls;
		struct unmanaged_event unmanaged;
		struct memory_event memory;
		struct resource_event resource;
		struct peer_event peer;
		struct route_event route;
		struct heap_event heap;
		struct heap_generation_event heap_generation;
		struct heap_type_event heap_type;
		struct heap_node_event heap_node;
		struct heap_holder_event heap_holder;
		struct heap_pin_event heap_pin;
		struct heap_assembly_event heap_assembly;
		struct await_event await;
		struct request_event request;
		struct chains_event chains;
		struct request_sample_event request_sample;
		struct endpoint_event endpoint;
	};
};

extern const char *const gc_kind_names[];
extern const char *const gc_reason_names[];
extern const char *const jit_tier_names[];
extern const char *const lock_kind_names[];
extern const char *const alloc_heap_names[];
extern const char *const thread_state_names[];
extern const char *const resource_kind_names[];
extern const char *const protocol_names[];
extern const char *const route_grouping_names[];
extern const char *const heap_generation_names[];
extern const char *const await_kind_names[];

/* An event, and all that it points to, is only lent for the call. */
struct event_sink {
	void (*handle)(void *context, const struct event *event);
	void *context;
};

static inline void event_sink__send(const struct event_sink *sink, const struct event *event)
{
	sink->handle(sink->context, event);
}

/* The fields of one kind, besides event, time, pid and process, which all have. */
const struct schema *event__schema(enum event_kind kind);
/* What the offsets of that schema count from. */
const void *event__record(const struct event *event);

/* An event with every field unknown. */
struct event event__make(enum event_kind kind, int64_t time, const struct process *process);
/* A copy that owns its text and holds its process and stack. */
struct event *event__clone(const struct event *event);
void event__free(struct event *event);

/* When it ended: its time, plus its duration if it has one. */
int64_t event__end(const struct event *event);

static inline bool event_kind__is_of_heap(enum event_kind kind)
{
	return kind >= EVENT_HEAP_GENERATION && kind <= EVENT_HEAP;
}

bool gc_reason__is_induced(int64_t reason);

struct time_span {
	int64_t start, duration_ns;
};

/* The pauses of an EVENT_GC: two for a background GC, else one, less any that were missed. */
size_t gc_event__pauses(const struct event *event, struct time_span pauses[2]);
