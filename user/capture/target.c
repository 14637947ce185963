/* Making events about a target. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/capture/state.h"
#include "user/proc/request_count.h"
#include "user/stack/managed_names.h"
#include "user/stack/unwinder.h"

_Static_assert(WIRE_REGISTERS == SNAPSHOT_REGISTERS, "both count the DWARF registers");

void capture__send(struct capture *capture, const struct event *event)
{
	if (capture->may_send)
		event_sink__send(&capture->sink, event);
	else
		vec__push(&capture->deferred, event__clone(event));
}

struct event target__event(const struct target *target, enum event_kind kind, int64_t began)
{
	return event__make(kind, began + target->capture->wall_offset, target->process);
}

struct event target__event_of(struct target *target, enum event_kind kind,
			      const struct wire_header *record)
{
	struct event event = target__event(target, kind, (int64_t)record->time);
	struct stack_snapshot snapshot;

	event.tid = record->tid;
	if (record__snapshot(record, &snapshot)) {
		snapshot.from_probe = true;
		event.stack = unwinder__walk(target__unwinder(target), &snapshot);
	}
	return event;
}

void target__send(const struct target *target, struct event *event)
{
	capture__send(target->capture, event);
	stack__unref(event->stack);
	event->stack = NULL;
}

void target__lost(const struct target *target, const char *what, int64_t count, int64_t began,
		  const char *reason)
{
	int64_t now = clock__monotonic();
	struct event event = target__event(target, EVENT_LOST, began ?: now);

	event.lost = (struct lost_event){ what, count, began ? now - began : UNKNOWN, reason };
	target__send(target, &event);
}

bool target__is_native_aot(const struct target *target)
{
	return target->runtime.flavor == RUNTIME_NATIVE_AOT;
}

bool target__has_stream(const struct target *target, enum stream stream)
{
	return target->wire->streams & 1u << stream;
}

bool target__gc_started_with(const struct target *target, enum stream stream)
{
	const struct switch_needs *needs = &target->attached[stream].needs;

	/* The kernel sets semaphores at once, but what clrbpf writes has to wait for start-up. */
	return target->is_traced_from_start && !needs->event_log && !needs->gc_masks;
}

void target__announce(const struct target *target)
{
	struct event event = target__event(target, EVENT_PROCESS, clock__monotonic());

	target__send(target, &event);
}

void target__refresh(struct target *target)
{
	struct scanner *scanner = target->capture->scanner;
	struct process *process = target->process;
	bool changed = scanner__refresh(scanner, process);

	/* Only the commands that count resource use show ports as time goes on. */
	if (target->usage &&
	    ports_schedule__is_due(&target->ports, target->pid, clock__wall() - process->started,
				   clock__monotonic()))
		changed |= scanner__refresh_ports(scanner, process);
	if (changed)
		target__announce(target);
}

bool target__is_gone(const struct target *target)
{
	uint8_t byte;

	return !memory__read(&target->memory.memory, target->code_address, &byte, sizeof(byte));
}

struct interest target__interest(const struct target *target)
{
	const struct interest *common = &target->capture->options->interest;

	if (target->capture->is_finished || target->wire->ended)
		return (struct interest){ 0 };
	return (struct interest){ common->subjects | target->extra.subjects,
				  common->stacks | target->extra.stacks };
}

bool target__needs_names(const struct target *target)
{
	const struct capture_options *options = target->capture->options;
	const uint32_t nameless = SUBJECT_GC | SUBJECT_JIT | SUBJECT_USAGE | SUBJECT_PEERS |
				  SUBJECT_ROUTES | SUBJECT_TLS | SUBJECTS_OF_LOOKS;

	return target->runtime.image &&
	       (options->interest.stacks || target->extra.stacks ||
		((options->interest.subjects | options->later_subjects) & ~nameless));
}

/* Once it is gone, its pid may lead to a program whose names are not its own. */
static pid_t pid_for_names(const struct target *target)
{
	return target__is_gone(target) ? 0 : target->pid;
}

struct managed_names *target__names(struct target *target)
{
	if (!target->names && target->clr)
		target->names = managed_names__new(pid_for_names(target), target->clr);
	return target->names;
}

struct unwinder *target__unwinder(struct target *target)
{
	const struct capture_options *options = target->capture->options;

	if (!target->unwinder && target__is_native_aot(target) &&
	    options->lines.scope == LINES_EVERYWHERE)
		log__warn("pid %d: its frames have no lines: it is a NativeAOT app", target->pid);
	if (!target->unwinder)
		target->unwinder = unwinder__new(target->capture->symbols, pid_for_names(target),
						 &target->memory.memory, target__names(target),
						 (struct unwind_options){ options->native_frames,
									  options->tier_frames,
									  options->lines });
	return target->unwinder;
}

struct request_count *target__requests(struct target *target)
{
	if (!target->requests)
		target->requests = request_count__new(target->clr);
	return target->requests;
}

bool record__snapshot(const struct wire_header *record, struct stack_snapshot *snapshot)
{
	const struct wire_stack *stack = (const void *)((const char *)record + record->stack_at);
	uint64_t below;

	if (!record->stack_at)
		return false;
	*snapshot = (struct stack_snapshot){ .monotonic_ns = (int64_t)record->time };
	memcpy(snapshot->registers, stack->registers, sizeof(snapshot->registers));
	below = snapshot->registers[REGISTER_SP] - stack->address;
	if (below >= stack->pages * STACK_PAGE)
		return false;
	snapshot->bytes = (const char *)(stack + 1) + below;
	snapshot->size = stack->pages * STACK_PAGE - below;
	snapshot->reaches_top = stack->pages < STACK_PAGE_LIMIT;
	return true;
}

char *record__text(char *out, size_t size, const __u16 *utf16, size_t units)
{
	size_t length = text__from_utf16(out, size - strlen("..."), utf16, units), whole = 0;

	while (whole < units && utf16[whole])
		whole++;
	if (whole == units)
		memcpy(out + length, "...", sizeof("..."));
	return out;
}

void exit_event__set_fault(struct exit_event *exit, const struct wire_fault *fault)
{
	exit->faulted = fault->time != 0;
	exit->fault_address = fault->has_address && fault->address <= INT64_MAX
				      ? (int64_t)fault->address
				      : UNKNOWN;
	exit->stack_overflow = fault->is_overflow;
}
