/*
 * One process's events, as the runtime would have sent them to EventPipe: for PerfView, Visual
 * Studio and dotnet-trace. Each frame gets a made-up address, which a rundown at the end names.
 */
#include "base/clock.h"
#include "base/providers.h"
#include "user/export/format.h"
#include "user/export/nettrace_file.h"
#include "user/export/numbering.h"

#define FIRST_FRAME 0x7f0000000000ULL
#define FRAME_SIZE 16
#define FIRST_COMPILED 0x7e0000000000ULL
#define TEXT_LIMIT 8192 /* two of them must fit in the 64 KiB of an event */
#define EVENT_LIMIT 10000000
#define OFF_CPU_FRAME "[not on a CPU]"

#define SUSPEND_FOR_GC 1
#define SUSPEND_FOR_GC_PREP 6
#define METHOD_DYNAMIC 0x1
#define METHOD_JITTED 0x8
#define METHOD_TIER_SHIFT 7
#define EXCEPTION_RETHROWN 0x4
#define EXCEPTION_CLS_COMPLIANT 0x10

enum sample_type {
	SAMPLE_EXTERNAL = 1,
	SAMPLE_MANAGED
};

enum type {
	PROCESS_INFO,
	SAMPLE,
	SAMPLE_END,
	SUSPEND_BEGIN,
	SUSPEND_END,
	RESTART_BEGIN,
	RESTART_END,
	GC_START,
	GC_END,
	GC_HEAP_STATS,
	JIT_STARTED,
	METHOD_LOAD,
	EXCEPTION_THROWN,
	RUNDOWN_METHOD,
	RUNDOWN_MODULE,
};

static const struct nettrace_type types[] = {
	[PROCESS_INFO] = { "Microsoft-DotNETCore-EventPipe", 1, 0, 0, 0, "ProcessInfo",
			   "CommandLine" },
	[SAMPLE] = { "Microsoft-DotNETCore-SampleProfiler", 0, 0, 0, 4 },
	[SAMPLE_END] = { "Microsoft-DotNETCore-SampleProfiler", 0, 0, 0, 4 },
	[SUSPEND_BEGIN] = { RUNTIME_PROVIDER, 9, 1, 0x1, 4 },
	[SUSPEND_END] = { RUNTIME_PROVIDER, 8, 1, 0x1, 4 },
	[RESTART_BEGIN] = { RUNTIME_PROVIDER, 7, 1, 0x1, 4 },
	[RESTART_END] = { RUNTIME_PROVIDER, 3, 1, 0x1, 4 },
	[GC_START] = { RUNTIME_PROVIDER, 1, 2, 0x1, 4 },
	[GC_END] = { RUNTIME_PROVIDER, 2, 1, 0x1, 4 },
	[GC_HEAP_STATS] = { RUNTIME_PROVIDER, 4, 2, 0x1, 4 },
	[JIT_STARTED] = { RUNTIME_PROVIDER, 145, 1, 0x10, 5 },
	[METHOD_LOAD] = { RUNTIME_PROVIDER, 143, 1, 0x30, 4 },
	[EXCEPTION_THROWN] = { RUNTIME_PROVIDER, 80, 1, 0x200008000, 2 },
	[RUNDOWN_METHOD] = { RUNTIME_PROVIDER "Rundown", 144, 1, 0x30, 4 },
	[RUNDOWN_MODULE] = { RUNTIME_PROVIDER "Rundown", 154, 1, 0x8, 4 },
};

struct nettrace {
	FILE *out;
	uint64_t kinds;
	struct nettrace_file file;
	const struct process *process;
	const char *problem;
	struct numbering frames, stacks; /* each holds a reference */
	const struct stack *off_cpu;
	uint64_t compiled_bytes;
};

/* Adds a field to the next event. What is unknown has to be 0 in this format. */
static void put(struct nettrace *trace, int64_t value, size_t size)
{
	byte_vec__number(&trace->file.payloads, MAX(value, 0), size);
}

static void put_text(struct nettrace *trace, const char *text, size_t length)
{
	byte_vec__utf16(&trace->file.payloads, text, MIN(length, TEXT_LIMIT));
}

static void put_instance(struct nettrace *trace)
{
	put(trace, 0, 2);
}

/* Readers join the three as TYPE.NAME(PARAMETERS), so a name without a dot needs a @prefix. */
static void put_method_name(struct nettrace *trace, const char *name, const char *prefix)
{
	const char *parameters = strchrnul(name, '('), *dot = NULL;
	int depth = 0;

	for (const char *at = name; at < parameters; at++) {
		depth += (*at == '<') - (*at == '>');
		if (*at == '.' && !depth && at > name && at[-1] != '.')
			dot = at;
	}
	put_text(trace, dot ? name : prefix, dot ? (size_t)(dot - name) : SIZE_MAX);
	name = dot ? dot + 1 : name;
	put_text(trace, name, parameters - name);
	put_text(trace, parameters, SIZE_MAX);
}

static uint64_t address_of(struct nettrace *trace, const struct frame *frame)
{
	size_t known = trace->frames.keys.count;
	size_t number = numbering__of_pointer(&trace->frames, frame);

	if (number == known)
		frame__ref(frame);
	return FIRST_FRAME + number * FRAME_SIZE + FRAME_SIZE / 2;
}

static uint32_t number_of(struct nettrace *trace, const struct stack *stack)
{
	size_t known = trace->stacks.keys.count, number;
	uint64_t *addresses;

	if (!stack)
		return 0;
	number = numbering__of_pointer(&trace->stacks, stack->plain);
	if (number < known)
		return (uint32_t)number + 1;
	stack__ref(stack->plain);
	addresses = xcalloc(stack->depth + 1, sizeof(*addresses));
	for (size_t i = 0; i < stack->depth; i++)
		addresses[i] = address_of(trace, stack->frames[i]);
	number = nettrace_file__add_stack(&trace->file, addresses, stack->depth);
	free(addresses);
	return (uint32_t)number;
}

static int64_t after(int64_t time, int64_t ns)
{
	total__add(&time, ns);
	return time;
}

/* Ends the event whose fields have been put. */
static void add(struct nettrace *trace, enum type type, int64_t time, int64_t tid,
		const struct stack *stack)
{
	nettrace_file__add(&trace->file,
			   (struct nettrace_event){ time, type, number_of(trace, stack),
						    (uint32_t)(tid > 0 ? tid : trace->file.pid) });
}

static void add_suspension(struct nettrace *trace, const struct event *event, int64_t start,
			   int64_t ns)
{
	put(trace, start == event->time ? SUSPEND_FOR_GC : SUSPEND_FOR_GC_PREP, 4);
	put(trace, event->gc.index - (start == event->time), 4);
	put_instance(trace);
	add(trace, SUSPEND_BEGIN, start, event->tid, NULL);
	put_instance(trace);
	add(trace, SUSPEND_END, after(start, ns), event->tid, NULL);
}

static void add_restart(struct nettrace *trace, const struct event *event, struct time_span pause)
{
	for (enum type type = RESTART_BEGIN; type <= RESTART_END; type++) {
		put_instance(trace);
		add(trace, type, after(pause.start, pause.duration_ns), event->tid, NULL);
	}
}

static void add_heap_stats(struct nettrace *trace, const struct event *event, int64_t time)
{
	const struct gc_event *gc = &event->gc;

	for (int generation = 0; generation < GC_GENERATIONS; generation++) {
		if (generation == GC_GENERATIONS - 1) { /* the pinned heap's came later */
			put(trace, 0, 16);		/* promoted for finalization */
			put(trace, gc->pinned_objects, 4);
			put(trace, 0, 4); /* sync blocks */
			put(trace, gc->handles, 4);
			put_instance(trace);
		}
		put(trace, gc->size_bytes[generation], 8);
		put(trace, generation == gc->generation ? gc->promoted_bytes : 0, 8);
	}
	add(trace, GC_HEAP_STATS, time, event->tid, NULL);
}

static void add_collection(struct nettrace *trace, const struct event *event, int64_t start,
			   int64_t end)
{
	const struct gc_event *gc = &event->gc;

	put(trace, gc->index, 4);
	put(trace, gc->generation, 4);
	put(trace, gc->reason, 4);
	put(trace, gc->kind, 4);
	put_instance(trace);
	put(trace, 0, 8); /* the client's sequence number */
	add(trace, GC_START, start, event->tid, event->stack);

	put(trace, gc->index, 4);
	put(trace, gc->generation, 4);
	put_instance(trace);
	add(trace, GC_END, end, event->tid, NULL);
	if (gc->heap_after_bytes >= 0)
		add_heap_stats(trace, event, end);
}

static void add_gc(struct nettrace *trace, const struct event *event)
{
	struct time_span pauses[2] = { { event->time } };
	size_t count = gc_event__pauses(event, pauses);
	/* Only the sum over both pauses is known. */
	int64_t suspend_ns = MIN(event->gc.suspend_ns, pauses[0].duration_ns);

	for (size_t i = 0; i < count; i++)
		add_suspension(trace, event, pauses[i].start, i ? 0 : suspend_ns);
	/* The format cannot say that a generation or a reason is unknown. */
	if (event->gc.generation >= 0 && event->gc.reason >= 0)
		add_collection(trace, event, after(event->time, suspend_ns),
			       after(event->time, MAX(event->gc.duration_ns, event->gc.pause_ns)));
	for (size_t i = 0; i < count; i++)
		add_restart(trace, event, pauses[i]);
}

static void put_method(struct nettrace *trace, uint64_t address, int64_t module, int64_t size,
		       int64_t flags)
{
	put(trace, (int64_t)address, 8); /* its id */
	put(trace, module, 8);
	put(trace, (int64_t)address, 8);
	put(trace, size, 4);
	put(trace, 0, 4); /* its token */
	put(trace, flags | METHOD_JITTED, 4);
}

static void add_jit(struct nettrace *trace, const struct event *event)
{
	const struct jit_event *jit = &event->jit;
	uint64_t address = FIRST_COMPILED + trace->compiled_bytes;
	const char *name = jit->method ?: "[unknown]";

	trace->compiled_bytes += (uint32_t)MAX(jit->native_bytes, 1);
	put(trace, (int64_t)address, 8);
	put(trace, 0, 12); /* its module and token */
	put(trace, jit->il_bytes, 4);
	put_method_name(trace, name, "dynamic");
	put_instance(trace);
	add(trace, JIT_STARTED, event->time, event->tid, event->stack);

	put_method(trace, address, 0, jit->native_bytes,
		   (jit->dynamic > 0) * METHOD_DYNAMIC | (jit->tier + 1) % 8 << METHOD_TIER_SHIFT);
	put_method_name(trace, name, "dynamic");
	put_instance(trace);
	add(trace, METHOD_LOAD, after(event->time, jit->duration_ns), event->tid, NULL);
}

static void add_exception(struct nettrace *trace, const struct event *event)
{
	put_text(trace, event->exception.type, SIZE_MAX);
	put_text(trace, event->exception.message, SIZE_MAX);
	put(trace, 0, 8); /* the address */
	put(trace, event->exception.hresult, 4);
	put(trace, EXCEPTION_CLS_COMPLIANT | (event->exception.rethrow > 0) * EXCEPTION_RETHROWN,
	    2);
	put_instance(trace);
	add(trace, EXCEPTION_THROWN, event->time, event->tid, event->stack);
}

/* Readers weigh a sample by the time until its thread's next, so each needs an end. */
static void add_sample(struct nettrace *trace, const struct event *event)
{
	if (event->sample.on_cpu <= 0 || !event->stack)
		return;
	put(trace, SAMPLE_MANAGED, 4);
	add(trace, SAMPLE, event->time, event->tid, event->stack);
	put(trace, SAMPLE_EXTERNAL, 4);
	add(trace, SAMPLE_END, after(event->time, event->sample.weight_ns), event->tid,
	    trace->off_cpu);
}

/* An end that comes after its thread's next sample would cut that one short. */
static void drop_late_ends(struct nettrace_file *file)
{
	struct numbering threads = { 0 };
	VEC(size_t) latest = { 0 }; /* the order of each thread's latest sample */
	size_t kept = 0;

	vec_for_each(event, &file->events) {
		size_t thread = numbering__of(&threads, &event->tid, sizeof(event->tid));

		while (latest.count <= thread)
			vec__push(&latest, 0);
		if (event->type == SAMPLE)
			latest.items[thread] = event->order;
		if (event->type != SAMPLE_END || latest.items[thread] + 1 == event->order)
			file->events.items[kept++] = *event;
	}
	file->events.count = kept;
	numbering__free(&threads);
	vec__free(&latest);
}

static void add_rundown(struct nettrace *trace, int64_t time)
{
	struct numbering modules = { 0 };

	for (size_t i = 0; i < trace->frames.keys.count; i++) {
		const struct frame *frame = numbering__pointer(&trace->frames, i);
		const char *kind = frame_kind_names[frame->kind];
		size_t module = numbering__of_text(&modules, *frame->module ? frame->module : kind);

		put_method(trace, FIRST_FRAME + i * FRAME_SIZE, (int64_t)module + 1, FRAME_SIZE, 0);
		put_method_name(trace, frame->name, kind);
		put_instance(trace);
		add(trace, RUNDOWN_METHOD, time, UNKNOWN, NULL);
	}
	for (size_t i = 0; i < modules.keys.count; i++) {
		/* Readers drop the extension, which would cost System.Linq its second half. */
		char *path = xasprintf("%s.dll", (const char *)modules.keys.items[i]);

		put(trace, (int64_t)i + 1, 8);
		put(trace, (int64_t)i + 1, 8); /* its assembly */
		put(trace, 0, 8);	       /* flags */
		put_text(trace, path, SIZE_MAX);
		put_text(trace, NULL, 0);
		put_instance(trace);
		add(trace, RUNDOWN_MODULE, time, UNKNOWN, NULL);
		free(path);
	}
	numbering__free(&modules);
}

static void take_process(struct nettrace *trace, const struct event *event)
{
	if (trace->process) {
		if (trace->process->id != event->process->id)
			trace->problem = "a nettrace file holds one process: choose it with -p";
		return;
	}
	trace->process = process__ref(event->process);
	trace->file.pid = event->process->pid;
	put_text(trace, event->process->name, SIZE_MAX);
	add(trace, PROCESS_INFO, trace->file.start, UNKNOWN, NULL);
}

static void handle(void *writer, const struct event *event)
{
	struct nettrace *trace = writer;

	if (event->kind == EVENT_HOST && !trace->file.events.count) {
		trace->file.start = MAX(event->time, 0);
		trace->file.cpus = event->host.cpus;
		trace->file.sample_interval_ns = NS_PER_SEC / MAX(event->host.sample_hz, 1);
	}
	if (event->process)
		take_process(trace, event);
	if (trace->file.events.count > EVENT_LIMIT)
		trace->problem =
			"too many events for a nettrace file: narrow it with --from and --to";
	if (trace->problem || !(trace->kinds & 1ULL << event->kind))
		return;
	if (event->kind == EVENT_GC)
		add_gc(trace, event);
	else if (event->kind == EVENT_JIT)
		add_jit(trace, event);
	else if (event->kind == EVENT_EXCEPTION)
		add_exception(trace, event);
	else if (event->kind == EVENT_SAMPLE)
		add_sample(trace, event);
}

static void *begin(FILE *out, uint64_t kinds)
{
	const struct frame *off_cpu = frame__intern(FRAME_KERNEL, OFF_CPU_FRAME, "");
	struct nettrace *trace = xcalloc(1, sizeof(*trace));

	*trace = (struct nettrace){
		out, kinds, { types, ARRAY_SIZE(types) }, .off_cpu = stack__intern(&off_cpu, 1)
	};
	frame__unref(off_cpu);
	return trace;
}

static const char *end(void *writer)
{
	struct nettrace *trace = writer;
	struct nettrace_file *file = &trace->file;
	const char *problem = trace->process ? trace->problem : "it holds no such process";

	if (!problem) {
		nettrace_file__sort(file);
		drop_late_ends(file);
		add_rundown(trace, file->events.items[file->events.count - 1].time);
		nettrace_file__write(file, trace->out);
	}
	for (size_t i = 0; i < trace->stacks.keys.count; i++)
		stack__unref(numbering__pointer(&trace->stacks, i));
	for (size_t i = 0; i < trace->frames.keys.count; i++)
		frame__unref(numbering__pointer(&trace->frames, i));
	numbering__free(&trace->stacks);
	numbering__free(&trace->frames);
	stack__unref(trace->off_cpu);
	process__unref(trace->process);
	nettrace_file__free(file);
	free(trace);
	return problem;
}

const struct event_format nettrace_format = {
	"nettrace", { ".nettrace" }, begin, handle, end, .binary = true,
};
