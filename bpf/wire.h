/* All that the BPF programs and user space share. Times are CLOCK_MONOTONIC. */
#pragma once

#include <linux/types.h>

/* Pids and tids are those of clrbpf's own PID namespace, everywhere in this file. */

#define TARGET_LIMIT 4096
#define NOT_A_TARGET TARGET_LIMIT /* the slot of a .NET process that was not selected */
#define EVENT_RING_SIZE (16 << 20)
#define KERNEL_NAME_SIZE 256
#define RECORDS_PER_SECOND 1000 /* of throws, and of lock waits, in each process */
#define COMM_SIZE 16

/* Fixed when the programs load. */
struct wire_config {
	__u32 pid_namespace; /* its inode; 0 for the host's */
	__u32 no_messages;
	__u32 jiffy_ns;
	__u32 page_size;
};

/* The streams of records that are limited, and whose losses are counted, each by itself. */
enum stream {
	STREAM_GC,
	STREAM_JIT,
	STREAM_EXCEPTIONS,
	STREAM_LOCKS,
	STREAM_ALLOC,
	STREAM_SAMPLES,
	STREAM_WAITS, /* goes off first, as it ends with a sweep of the threads */
	STREAM_THREADS,
	STREAM_COLLECTOR,
	STREAM_PAUSES,
	STREAM_RUNTIME,
	STREAM_CALLS,
	STREAM_UNMANAGED,
	STREAM_PEERS,
	STREAM_ROUTES,
	STREAM_TLS,
	STREAM_RESOURCES,
	STREAM_ASSEMBLIES,
	STREAM_COUNT,
};

/* One run of the task iterator. A sweep takes as many as it needs. */
struct wire_sweep_pass {
	__u32 is_last;
	__u32 running, without_room; /* threads that it had to leave for the next */
};

/* One target's part in sweeps. */
struct wire_sweep {
	__u32 epoch; /* what the kernel keeps on a thread is void once this changes */
	__u32 number;
	__u32 is_open;
	__u32 missed_some;
	__u32 stride; /* above 1, only one in so many threads that have run sends its stack */
	__u32 unused;
};

/* What user space changes as it goes, and what the kernel counts for the host as a whole. */
struct wire_control {
	__u32 records_per_second; /* for each process, in each stream that may be thinned */
	__u32 stacks_per_second;  /* for each process, in each stream */
	__u32 child_pid;	  /* clrbpf's own child, which is held until it is traced */
	__u32 throws_nearly_full; /* so no more call paths are told apart */
	__u32 follows_pauses;	  /* the scheduler's probes are attached */
	__u32 lifecycle_dropped;
	__u64 breakpoint_hits;
	__u32 budget_state; /* an enum budget_state, from the process that watches those hits */
	struct wire_sweep_pass sweep_pass;
	__u32 sweep_records;
	__u32 socket_census;   /* the number of the one in progress */
	__u32 is_first_census; /* of the process that it has come to */
};

struct wire_losses {
	__u64 dropped;	 /* the ring was full */
	__u64 thinned;	 /* over the rate */
	__u64 stackless; /* sent, but without its stack */
};

struct wire_totals {
	__u64 gc_count[3], gc_unclassified, gc_pause_ns, gc_other_pause_ns;
	__u64 jit_count, jit_ns;
	__u64 throws, throws_unsorted; /* the others are counted in the map of throws too */
	__u64 lock_count, lock_wait_ns;
	__u64 calls_unsent;
	__u64 peers_uncounted, requests_unsent;
	struct wire_losses losses[STREAM_COUNT];
};

struct wire_window {
	__u64 began;
	__u64 count;
	__u32 in_storm; /* the second before was over the limit to its very end */
	__u32 admitted; /* in a storm */
};

/* A suspension of all managed threads. */
struct wire_suspension {
	__u64 began, stopped;
	__u64 collected;      /* when a collection last gave its figures */
	__s64 earlier_pauses; /* the runtime's total, in microseconds; negative if unknown */
	__u64 lead_ns;	      /* what the runtime counts before @began */
	__u32 tid;
	__u32 reason;
	__u32 gc_count;
	__u16 gcs_ended;
	__u16 is_aside; /* the GC made it, but not to collect */
};

/* The kernel's own totals for one thread. */
struct wire_thread_totals {
	__u64 cpu_ns; /* as of its last switch or tick */
	__u64 run_queue_ns, sleeps, faults;
	__u64 queue, throttle_clock; /* that of its cgroup on one CPU, and its time throttled */
};

enum pause_edge {
	EDGE_BEGIN,
	EDGE_SUSPENDED,
	EDGE_END,
	EDGE_COUNT,
};

/* A pause that is being taken apart. */
struct wire_anatomy {
	__u64 began;				     /* 0 while there is none */
	struct wire_thread_totals edges[EDGE_COUNT]; /* the suspender's, unless it is followed */
	__u64 is_followed;			     /* through the scheduler, from its start */
	__u64 fault_cpu_ns;
	__u64 stack_taken_after_ns;
	__u32 suspender; /* a tid of the host's namespace */
	__u32 suspended; /* all threads have stopped */
	__u32 steps, incomplete;
};

#define GC_RANGE_LIMIT 8
#define PAGE_SAMPLE_PERIOD (64 << 10) /* the shortest */

/* The sampling of new anonymous pages. */
struct wire_page_sampler {
	struct {
		__u64 start, end;
	} gc_ranges[GC_RANGE_LIMIT]; /* left out; from user space, which knows of any others */
	__s64 bytes_left;	     /* until the next sample */
	__u64 period;		     /* the bytes that it will stand for */
};

/* Where a runtime whose locks are managed code keeps them. Each is 0 while it is not known. */
struct wire_lock_layout {
	__u32 lock_owner;    /* offset in a Lock of its owner's managed thread id */
	__u32 thread_os_id;  /* offset in a Thread */
	__u64 threads_by_id; /* address of the pointer to the array of Threads */
	__u64 wait_count;    /* address of Monitor.LockContentionCount */
};

enum target_flag {
	TARGET_INDUCED_STACKS = 1 << 0, /* stacks for induced GCs, even if not for all */
	TARGET_GC_BLIND = 1 << 1,	/* GC events are not on yet: only pauses are seen */
	TARGET_HOLD = 1 << 2,  /* clrbpf's own child, not switched on yet: stop it at each step */
	TARGET_MUTED = 1 << 3, /* the capture is ending: totals must not move past the records */
	TARGET_HOLD_AT_COMPILE = 1 << 4, /* clrbpf's own child: stop it at its first method */
};

/* One traced process. These are in memory that user space maps, so neither side needs a call. */
struct wire_target {
	/* Written by user space. */
	__u32 serial; /* 0 while the slot is free */
	__u32 slot;
	__u32 pid;
	__u32 streams, stacks; /* a bit for each enum stream */
	__u32 flags;
	struct wire_sweep sweep;
	__u64 runtime_start, runtime_end; /* its code */
	__u64 debug_header;		  /* NativeAOT's, which leads to its crash report; else 0 */
	__u64 pause_total;		  /* where a server GC keeps that; else 0 */
	__u64 gc_index, foreground_gcs;	  /* addresses; 0 while unknown */
	struct wire_lock_layout lock_layout;
	__u32 peers_epoch,
		routes_epoch; /* what the kernel keeps on a socket is void once they change */

	/* Written by the kernel. */
	__u32 ended;
	__u32 was_held, was_held_at_compile;
	__u32 runtime_started; /* far enough for its switches to be set */
	__u32 saw_gc_trigger;
	__u32 gc_suspender;	/* the thread that last began a first pause */
	__u32 had_second_pause; /* of the background collection that is running */
	__u32 oom_killed;
	__u32 collector_tid; /* the thread that has stopped the others for a GC, or 0 */
	__u32 sender, sender_signal;
	char sender_name[COMM_SIZE];
	struct wire_suspension suspension;
	struct wire_window windows[STREAM_COUNT], new_throw_paths;
	struct wire_anatomy anatomy;
	__u64 unsampled_bytes[3];
	__u64 alloc_span_at;	  /* when the last was sent */
	__u64 runtime_lock_count; /* as last read at lock_layout.wait_count */
	struct wire_page_sampler pages;
	struct wire_totals totals;
};

/* Each uprobe carries one of these, so that its program needs no look-up. */
#define COOKIE(serial, slot, probe, stack_used)                                                    \
	((__u64)(serial) << 32 | (__u64)(slot) << 20 | (__u64)(probe) << 10 | (stack_used) / 8)
#define COOKIE_SERIAL(cookie) ((__u32)((cookie) >> 32))
#define COOKIE_SLOT(cookie) ((__u32)((cookie) >> 20 & 0xfff))
#define COOKIE_PROBE(cookie) ((__u32)((cookie) >> 10 & 0x3ff))
#define COOKIE_STACK_USED(cookie) (((cookie)&0x3ff) * 8)

enum probe {
	PROBE_GC_TRIGGERED,
	PROBE_SUSPEND_BEGIN,
	PROBE_SUSPEND_END,
	PROBE_RESTART_BEGIN,
	PROBE_GC_GLOBAL_HISTORY,
	PROBE_GC_HEAP_HISTORY,
	PROBE_GC_END,
	PROBE_GC_STATS,
	PROBE_JIT_STARTED,
	PROBE_METHOD_LOAD,
	PROBE_METHOD_UNLOAD,
	PROBE_THROW,
	PROBE_FAIL_FAST,	/* given the message's characters, as its second argument */
	PROBE_FAIL_FAST_STRING, /* given a System.String */
	PROBE_CONTENTION_START,
	PROBE_CONTENTION_START_OWNED,
	PROBE_CONTENTION_STOP,
	PROBE_WAIT_BEGINS,
	PROBE_WAIT_ENDS,
	PROBE_ALLOCATION_TICK,
	PROBE_TLS_READ,
	PROBE_TLS_DECRYPT,
	PROBE_TLS_RETURN, /* from either of those */
	PROBE_TLS_WRITE,
	PROBE_TLS_DESTROY,
	PROBE_ALLOCATION_SAMPLED,
	PROBE_ASSEMBLY_LOAD,
	PROBE_SEMAPHORE = 1023, /* there only to raise one */
};

/* The small ring: processes coming and going. */

enum lifecycle_type {
	LIFECYCLE_NEW_CODE, /* it started a thread after mapping more code, as a runtime does */
	LIFECYCLE_PROGRESS, /* the held child may now be ready for its switches */
	LIFECYCLE_EXEC,
	LIFECYCLE_EXIT,
};

struct wire_lifecycle {
	__u64 time;
	__u32 type;
	__u32 pid;
	__u32 held;	   /* it is being stopped, and waits for SIGCONT */
	__u32 wait_status; /* of an exit */
};

/* The large ring. A record is this header, a payload, and perhaps a stack. */

enum record_type {
	RECORD_GC_TRIGGER,
	RECORD_GC_GLOBAL_HISTORY,
	RECORD_GC_HEAP_HISTORY,
	RECORD_GC_END,
	RECORD_GC_STATS,
	RECORD_GC_PAUSE,
	RECORD_PAUSE_STEP,
	RECORD_METHOD_LOAD,
	RECORD_METHOD_UNLOAD,
	RECORD_THROW,
	RECORD_ABORT,
	RECORD_FAULT,
	RECORD_FAIL_FAST,
	RECORD_CRASH_REPORT,
	RECORD_LOCK,
	RECORD_ALLOC,
	RECORD_ALLOC_SPAN,
	RECORD_RUNTIME_EVENT,
	RECORD_SAMPLE,
	RECORD_THREAD,
	RECORD_WAIT,
	RECORD_CALL,
	RECORD_PAGE,
	RECORD_PAGE_REUSED,
	RECORD_REQUEST,
	RECORD_RESOURCE,
	RECORD_ASSEMBLY,
};

struct wire_header {
	__u64 time;
	__u32 serial;
	__u32 tid;
	__u16 slot;
	__u8 stream;
	__u8 type;
	__u16 stack_at; /* offset of a struct wire_stack in the record, or 0 */
	__u16 dropped;	/* so far, in this stream: a change marks a gap */
};

#define STACK_PAGE 4096
#define STACK_PAGE_LIMIT 64
#ifdef ARCH_ARM64
#define WIRE_REGISTERS 33
#else
#define WIRE_REGISTERS 17
#endif

/* Followed by @pages pages, from the one that holds the stack pointer up. */
struct wire_stack {
	__u64 registers[WIRE_REGISTERS]; /* by DWARF number */
	__u64 address;			 /* of the first page */
	__u64 pages;
};

#define SUSPEND_FOR_GC 1
#define SUSPEND_FOR_GC_PREP 6 /* the second pause of a background GC */
#define WIRE_GENERATIONS 5
#define GC_REASON_NOT_SEEN 0xffffffff

struct wire_gc_trigger {
	struct wire_header header;
	__u64 reason;
};

struct wire_gc_global_history {
	struct wire_header header;
	__u32 heaps, generation, reason, mechanisms, memory_load, unused;
};

/* The runtime's gc_generation_data. */
struct wire_generation {
	__u64 size_before, free_list_before, free_objects_before;
	__u64 size_after, free_list_after, free_objects_after;
	__u64 came_in, pinned_survived, other_survived, budget;
};

struct wire_gc_heap_history {
	struct wire_header header;
	struct wire_generation generations[WIRE_GENERATIONS];
};

struct wire_gc_end {
	struct wire_header header;
	__u32 index, generation;
};

struct wire_gc_stats {
	struct wire_header header;
	__u64 size[WIRE_GENERATIONS], promoted[WIRE_GENERATIONS];
	__u32 pinned_objects, handles;
};

/* Sent by the thread that restarts the others. @began is 0 if that was before tracing did. */
struct wire_gc_pause {
	struct wire_header header;
	struct wire_suspension suspension;
	struct wire_anatomy anatomy;
	__u64 blind;
};

#define PAUSE_STEP_LIMIT 16384
#define PAUSE_CPU_LIMIT 1024
#define SLOW_SUSPENSION_NS 1000000 /* from which the last thread to stop is worth naming */

enum step_kind {
	STEP_RUNS,
	STEP_PREEMPTED,
	STEP_WOKEN,
	STEP_SLEEPS,
	STEP_FAULTS, /* it sleeps in a page fault */
	STEP_STOPPED,
	STEP_SIGNALLED,		/* the runtime's request to stop has reached it */
	STEP_CPU_CHANGES_HANDS, /* between other processes; about no thread */
};

/* Within a pause, the thread of the header changed its state. */
struct wire_step {
	struct wire_header header;
	__u64 throttle_clock; /* of its cgroup on this CPU; 0 if the kernel has none */
	__u32 cpu;
	__u32 holder; /* the process that has the CPU now; 0 for none */
	char holder_name[COMM_SIZE];
	__u8 kind, does_gc_work, throttled;
};

#define METHOD_DYNAMIC 0x1
#define METHOD_JITTED 0x8
#define METHOD_HELPER 0x10
#define METHOD_TIER(flags) ((flags) >> 7 & 7)

/* Strings are UTF-16 and lack their NUL if they were cut. What follows a NUL is not theirs. */
struct wire_method_load {
	struct wire_header header;
	__u64 began; /* 0 if that was not seen */
	__u64 method_id, start;
	__u32 size, il_size, flags, has_prologue;
	__u8 prologue[64];
	char thread_name[COMM_SIZE];
	__u16 type[768], name[256], signature[768];
};

struct wire_method_unload {
	struct wire_header header;
	__u64 start;
};

#define THROW_RETHROWN 0x4
#define THROW_TYPE_UNITS 128
#define THROW_KEY_LIMIT 8192
#define THROW_PATH_FRAMES 16

struct wire_throw_key {
	__u32 serial;
	__u16 slot, rethrown;
	__u64 type_hash;
	__u64 path_hash; /* of the nearest THROW_PATH_FRAMES callers; 0 if there are too many paths
			  */
};

/* The first throw of each key comes with its stack, whether or not stacks are wanted. */
struct wire_throw {
	struct wire_header header;
	struct wire_throw_key key;
	__u64 ordinal;	 /* among the throws of @key, from 1 */
	__s64 gcs_begun; /* as gc_heap__collections_begun() counts; negative if unknown */
	__u64 hresult;
	__u16 type[THROW_TYPE_UNITS], message[1024];
};

enum throw_sent {
	SENT_NOTHING,
	SENT_BARE,
	SENT_WITH_STACK,
};

struct wire_throw_count {
	__u64 count;
	__u64 sent; /* enum throw_sent: the most so far */
	__u16 type[THROW_TYPE_UNITS];
};

/* The processor refused an instruction. The runtime makes exceptions of most of these. */
struct wire_fault {
	__u64 time;    /* 0 for none */
	__u64 address; /* that it tried to use */
	__u32 has_address, is_overflow;
};

/* A thread sent its own process SIGABRT or, in a RECORD_FAULT, had a fault that it cannot survive.
 */
struct wire_abort {
	struct wire_header header;
	__u64 last_throw; /* when this thread last threw; 0 for never */
	struct wire_fault last_fault;
};

struct wire_fail_fast {
	struct wire_header header;
	__u16 message[1024];
};

#define CRASH_REPORT_SIZE 8192

/* NativeAOT's own account of why it aborts. It comes before the RECORD_ABORT. */
struct wire_crash_report {
	struct wire_header header;
	char text[CRASH_REPORT_SIZE];
};

struct wire_lock {
	struct wire_header header;
	__u64 began;
	__u64 lock_id;
	__u64 owner; /* a tid in the process's own namespace; 0 if unknown */
};

struct wire_alloc {
	struct wire_header header;
	__u64 bytes, object_bytes;
	__u64 heap, type_id;
	__u16 type[512];
};

#define ALLOC_SPAN_PAGES 30

/* The small objects between two ticks of one heap. It comes before the sample of the second. */
struct wire_alloc_span {
	struct wire_header header;
	__u64 type_id, object_bytes; /* of that tick's own object, which is not made yet */
	__u32 offset, size;	     /* within @pages */
	__u8 pages[ALLOC_SPAN_PAGES][STACK_PAGE];
};

#define SAMPLED_PAGE_LIMIT 32768 /* for the whole host */

struct wire_page_key {
	__u64 serial, address;
};

/* A sample of new memory, or word that the address of one was given back and is in use again. */
struct wire_page {
	struct wire_header header;
	__u64 address;
	__u64 bytes; /* that it stands for */
};

/* In the order of enum resource_kind. */
enum wire_resource_kind {
	WIRE_FILE,
	WIRE_SOCKET,
	WIRE_ACCEPTED_SOCKET,
	WIRE_PIPE,
	WIRE_INOTIFY,
	WIRE_OTHER_DESCRIPTOR,
	WIRE_THREAD,
	WIRE_NO_RESOURCE,
};

struct wire_resource {
	struct wire_header header;
	__u32 kind;
	__u32 weight; /* how many its stack stands for; 0 if it only says that an id is used again
		       */
	__s32 ids[2]; /* descriptors, or a tid; the second is negative unless there is a pair */
};

#define ASSEMBLY_IS_DYNAMIC 0x2
#define ASSEMBLY_IS_COLLECTIBLE 0x8

struct wire_assembly {
	struct wire_header header;
	__u32 weight, flags;
	__u16 name[128];
};

#define KERNEL_STACK_DEPTH 48

enum wire_activity {
	WIRE_UNKNOWN_ACTIVITY,
	WIRE_IN_GC,
	WIRE_IN_JIT,
};

struct wire_sample {
	struct wire_header header;
	__u16 activity;
	__u16 in_handler; /* of a signal, on a stack of its own: this is the one that it left */
	__u32 kernel_depth;
	__u64 ran_ns; /* on a CPU since the thread's last CPU sample; 0 if that was not measured */
	char thread_name[COMM_SIZE];
	__u64 kernel[KERNEL_STACK_DEPTH];
};

/* A thread has a site for each of the last few stack depths at which it waited. */
#define WAIT_SITES 16
#define OTHER_WAITS 0 /* the site of waits at a depth for which no stack was sent */
/* Longer waits are too few to be estimated along with shorter ones, so they are summed apart. */
#define WAIT_LENGTHS 4
#define WAIT_LENGTH(ns) (((ns) >= 500000) + ((ns) >= 4000000) + ((ns) >= 25000000))

/* A wait is seen if its own stack was sent. */
struct wire_waits {
	__u64 seen_ns, unseen_ns[WAIT_SITES][WAIT_LENGTHS]; /* of those that have ended */
	__u64 since;					    /* when the present one began, or 0 */
	__u64 seen_since; /* the same for the latest that was seen */
	__u32 site;	  /* of the present one */
	__u32 stands_for; /* how many unseen ones, times STACKS_IN_FULL, if it was picked */
};

/* Bits of the kernel's state of a task. */
#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_FROZEN 0x8000

enum thread_flag {
	THREAD_ON_CPU = 1 << 0,
	THREAD_PREEMPTED = 1 << 1,
	THREAD_UNCHANGED = 1 << 2, /* it has not run since a sweep sent its stack */
	THREAD_EXITED = 1 << 3,
	THREAD_NEW_SITE = 1 << 4, /* this wait's site was that of another depth until now */
	THREAD_SKIPPED = 1 << 5,  /* it is not its turn to send a stack */
};

/* A RECORD_THREAD from a sweep, or a RECORD_WAIT from a thread that leaves its CPU. */
struct wire_thread {
	struct wire_sample sample;
	__u32 epoch, flags;
	__u64 kernel_state;
	__u64 cpu_ns, switches;
	struct wire_waits waits;
};

enum breakpoint_role {
	ROLE_ENTRY = 1 << 0,	/* a method's first instruction */
	ROLE_EXIT = 1 << 1,	/* one of its returns */
	ROLE_RETURNED = 1 << 2, /* the instruction after a call to it */

	/* In the state machine of an async method. */
	ROLE_MACHINE = 1 << 3, /* goes with any other role */
	ROLE_COMPLETES = 1 << 4,
	ROLE_FAILS = 1 << 5,
};

/* With those two, the roles hold the DWARF number of the register that points to the machine. */
#define ROLE_REGISTER_SHIFT 8
/* How far above the stack pointer a local of one of the nearest frames can be. */
#define LOCALS_SIZE_LIMIT 65536
#define MACHINE_WORDS 64

struct wire_breakpoint_key {
	__u64 serial, address;
};

struct wire_breakpoint {
	__u64 roles, hits;
	__u64 gc_index, foreground_gc_counts; /* addresses */
};

struct wire_call {
	struct wire_header header;
	__u64 address, roles;
	__u64 stack_pointer, return_address;
};

/* A hit with ROLE_MACHINE. */
struct wire_async_call {
	struct wire_call call;
	__u64 machine;
	__u64 gc_epoch; /* differs after any collection */
	__u64 words[MACHINE_WORDS];
};

/* One more than an enum protocol. */
enum wire_protocol {
	WIRE_NO_PROTOCOL, /* nothing has been sent yet */
	WIRE_OTHER,
	WIRE_HTTP1,
	WIRE_HTTP2,
	WIRE_TLS,
	WIRE_POSTGRES,
	WIRE_REDIS,
};

/* IPv4 is mapped into IPv6. A Unix socket has no port, and a hash of its path for an address. */
struct wire_endpoint {
	__u32 address[4];
	__u32 port;
};

#define PEER_LIMIT 4096 /* for the whole host */
#define UNIX_PATH_SIZE 108

/* Latencies count in units of 1024 ns, in 32 buckets for each power of two, up to 18 minutes. */
#define LATENCY_UNIT_BITS 10
#define LATENCY_STEP_BITS 5
#define LATENCY_BUCKETS ((30 - LATENCY_STEP_BITS + 1) << LATENCY_STEP_BITS)

struct wire_peer_key {
	__u32 serial, slot;
	struct wire_endpoint remote;
};

/* All of these only grow. */
struct wire_peer_counts {
	__u64 answers, overlapped, latency_ns;
	__u64 given_up, given_up_ns, dropped;
	__u64 connects, connect_ns, failed_connects, resets, retransmits;
	__u64 sent_bytes, received_bytes;
};

/* The sockets to a peer, as the census @number found them. */
struct wire_peer_census {
	__u32 number;
	__u32 open, close_wait, connecting, waiting;
	__u64 unread_bytes, oldest_wait_ns;
};

struct wire_peer {
	struct wire_peer_counts counts;
	struct wire_peer_census census;
	struct {
		__u64 after_census, ns;
	} longest_waits[2]; /* of those that ended, by whether that number is odd */
	__u32 protocol;

	/* Of the first socket to it. */
	__u32 network; /* the inode of its namespace */
	struct wire_endpoint local;
	__u32 unix_pid, unix_path_size;
	char unix_path[UNIX_PATH_SIZE];

	__u32 latencies[LATENCY_BUCKETS];
};

/* The start of what the kernel keeps on a socket. User space removes those that have gone. */
struct wire_connection {
	__u32 census;	  /* the last that found it open, or the one before it was made */
	__u32 is_counted; /* in that one */
};

/* A TCP socket that listens, and so has no remote port, or that was accepted. */
struct wire_server_socket {
	__u32 pid, network;
	struct wire_endpoint local, remote;
};

#define REQUEST_LINE_SIZE 256

enum request_flag {
	REQUEST_ABORTED = 1 << 0,
	REQUEST_CUT = 1 << 1, /* its path did not end within the line */
	REQUEST_OVERLAPPED =
		1 << 2, /* it shares its connection, and has only been seen to arrive */
};

/* A request has ended. The record stops where its path does, before any query string. */
struct wire_request {
	struct wire_header header;
	__u64 began; /* 0 if it cannot be timed */
	__u32 count; /* of overlapped ones; 0 if that cannot be told */
	__u16 port, status;
	__u16 line_size;
	__u8 protocol, flags;
	char line[REQUEST_LINE_SIZE]; /* "GET /orders" */
};

/* Any event of the runtime. Its probe number is an index into the table of shapes. */
#define SHAPE_LIMIT 128
#define PROBE_RUNTIME_STARTED SHAPE_LIMIT
#define SHAPE_ARGUMENTS 20
#define SHAPE_POINTERS 8
#define POINTED_UNITS 512

struct wire_shape {
	__u8 pointers;
	__u8 pointer_at[SHAPE_POINTERS]; /* the arguments that point to a string or a GUID */
};

/* Followed by __u16[POINTED_UNITS] for each pointer. */
struct wire_runtime_event {
	struct wire_header header;
	__u64 shape;
	__u64 arguments[SHAPE_ARGUMENTS];
};
