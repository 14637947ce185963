#include "clr/library/async/calls.h"

/* In Task.m_stateFlags: it ran to completion, was cancelled or has faulted. */
#define TASK_COMPLETED_MASK 0x1600000
#define CLOSURE "{closure}."
#define NULL_OBJECT ((struct clr_object){ 0 })

static struct clr_object machine_of(struct async_reader *reader, struct clr_object box)
{
	struct clr_type *inline_type = async_shapes__of(&reader->shapes, box.type)->machine;
	uint64_t address = object_reader__locate(&reader->objects, box, "StateMachine");
	struct clr_object machine = { inline_type, address };

	if (!inline_type)
		machine = object_reader__follow(&reader->objects, box, "StateMachine");
	return address && async_reader__role(reader, machine) == ASYNC_MACHINE ? machine
									       : NULL_OBJECT;
}

/* Every builder starts with its box, but that of an async void method, which has it second. */
static bool is_builder_of(struct object_reader *objects, struct clr_object machine, uint64_t box)
{
	uint64_t builder = object_reader__locate(objects, machine, "<>t__builder");

	return builder && (object_reader__word(objects, builder) == box ||
			   object_reader__word(objects, builder + sizeof(uint64_t)) == box);
}

/* A state below STATE_RUNNING is that of a call that has ended, or of an iterator at a yield. */
bool task__is_pending(struct async_reader *reader, struct clr_object task)
{
	struct object_reader *objects = &reader->objects;
	enum async_role role = async_reader__role(reader, task);
	uint64_t address = clr_object__address(task);
	struct clr_object machine;

	if (!async_role__is_task(role) ||
	    object_reader__number(objects, task, "m_stateFlags", 0) & TASK_COMPLETED_MASK)
		return false;
	if (role == ASYNC_RUNTIME_TASK)
		return object_reader__word(
			       objects, object_reader__locate(objects, task, "m_action._target")) ==
		       address;
	if (role != ASYNC_BOX)
		return true;
	machine = machine_of(reader, task);
	return is_builder_of(objects, machine, address) &&
	       object_reader__number(objects, machine, "<>1__state", INT32_MIN) >= STATE_RUNNING;
}

static void note_owner(struct async_site *site, enum async_role role, uint64_t offset)
{
	if (role < ASYNC_REQUEST || site->owner_offset)
		return;
	site->owner_role = role;
	site->owner_offset = offset;
}

static void describe_machine(struct async_reader *reader, struct async_site *site,
			     struct clr_object machine)
{
	const struct metadata *metadata = machine.type->definition.metadata;
	char *name = method_table__spell(&reader->runtime->modules, machine.type->address, true);
	char *closure = strstr(name, CLOSURE);

	/* The name of a lambda already says which method it is in. */
	if (closure)
		memmove(closure, closure + strlen(CLOSURE), strlen(closure) - strlen(CLOSURE) + 1);
	site->machine = machine.type->address;
	site->name = object_kinds__intern(&reader->kinds, name);
	site->module =
		async_reader__keep(reader, metadata ? metadata__assembly_name(metadata) : "");
	site->is_request_loop = async_shapes__of(&reader->shapes, machine.type)->is_request_loop;
}

static struct async_site *site_of_machine(struct async_reader *reader, struct clr_object machine,
					  struct clr_object locals)
{
	struct async_site *site = async_reader__site(reader, machine.type->address);
	struct object_reader *objects = &reader->objects;
	struct clr_object owner;
	uint64_t field;

	if (!site->name)
		describe_machine(reader, site, machine);
	if (site->has_looked_for_owner)
		return site;
	field = object_reader__locate(objects, machine, "<>4__this");
	owner = async_reader__try(reader, object_reader__word(objects, field));
	note_owner(site, async_reader__role(reader, owner), field - clr_object__address(locals));
	site->has_looked_for_owner = !field || owner.type;
	return site;
}

/* MVC's awaiter starts with a box that holds the action's own. */
static uint64_t unbox_awaiter(struct async_reader *reader, struct clr_object awaited)
{
	uint64_t inner = clr_type__is_value(awaited.type)
				 ? object_reader__word(&reader->objects, awaited.fields)
				 : 0;

	return async_reader__try(reader, inner).type ? inner : clr_object__address(awaited);
}

/* Only the awaiter in use is not zero, and the usual ones start with what they await. */
static uint64_t awaited_by(struct async_reader *reader, struct clr_object machine)
{
	vec_for_each(offset, &async_shapes__of(&reader->shapes, machine.type)->awaiters) {
		uint64_t word =
			*offset % sizeof(word)
				? 0
				: object_reader__word(&reader->objects, machine.fields + *offset);
		struct clr_object awaited = async_reader__try(reader, word);

		if (awaited.type)
			return unbox_awaiter(reader, awaited);
	}
	return 0;
}

static enum task_progress read_box(struct async_reader *reader, struct clr_object box,
				   struct async_calls *calls, struct awaiting *awaiting)
{
	struct clr_object machine = machine_of(reader, box);
	struct async_call *call = &calls->all[calls->count];

	if (!machine.type)
		return TASK_IS_OVER;
	if (calls->count == CALL_DEPTH_LIMIT)
		return TASK_IS_TOO_DEEP;
	calls->count++;
	call->locals = clr_type__is_value(machine.type) ? box : machine;
	call->site = site_of_machine(reader, machine, call->locals);
	call->state = (int32_t)object_reader__number(&reader->objects, machine, "<>1__state", 0);
	if (call->state < 0)
		return TASK_IS_RUNNING;
	*awaiting =
		(struct awaiting){ awaited_by(reader, machine), clr_object__address(call->locals),
				   clr_object__address(box) };
	return !awaiting->awaited && async_shapes__of(&reader->shapes, machine.type)->can_yield
		       ? TASK_HAS_YIELDED
		       : TASK_IS_PARKED;
}

/*
 * A continuation's variables have no names, so its owner is told by its type. Of the methods of a
 * request, only the loop also has the application.
 */
static void find_owner(struct async_reader *reader, struct async_site *site,
		       struct clr_object continuation)
{
	struct references references;
	bool has_application = false;

	async_reader__references(reader, continuation, &references);
	for (size_t i = 0; i < references.count; i++) {
		enum async_role role = async_reader__role(reader, references.all[i].target);

		note_owner(site, role, references.all[i].offset);
		has_application |= role == ASYNC_HOSTING_APPLICATION;
	}
	site->is_request_loop = has_application && site->owner_role == ASYNC_REQUEST;
	site->has_looked_for_owner = true;
}

/* NULL for a continuation of the library's own, which stands for the await and not for a call. */
static struct async_site *site_of_continuation(struct async_reader *reader,
					       struct clr_object continuation)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object base = { reader->continuation_type, continuation.fields };
	struct clr_object info = { reader->resume_info_type,
				   object_reader__number(objects, base, "ResumeInfo", 0) };
	uint64_t code = object_reader__number(objects, info, "DiagnosticIP", 0);
	struct async_site *site = code ? async_reader__site(reader, code) : NULL;

	if (site && !site->has_looked_for_owner) {
		site->code = code;
		find_owner(reader, site, continuation);
	}
	return site;
}

static void reverse(struct async_call *first, struct async_call *end)
{
	for (; first + 1 < end; first++) {
		struct async_call kept = *first;

		*first = *--end;
		*end = kept;
	}
}

static void find_continuation_types(struct async_reader *reader)
{
	struct clr_query query = clr_query__over(&reader->runtime->types);

	reader->continuation_type =
		clr_query__core_type(&query, "System.Runtime.CompilerServices.Continuation").type;
	reader->resume_info_type =
		clr_query__core_type(&query, "System.Runtime.CompilerServices.ResumeInfo").type;
}

/* A call that uses an awaiter keeps it among its variables, and is resumed by a delegate. */
static void find_awaited(struct async_reader *reader, struct clr_object task,
			 struct clr_object head, struct awaiting *awaiting)
{
	struct clr_object resume = object_reader__follow(&reader->objects, task, "m_action");
	struct references locals;

	async_reader__references(reader, head, &locals);
	for (size_t i = 0; i < locals.count && !awaiting->awaited; i++) {
		struct clr_object local = locals.all[i].target, next;

		if (!async_role__is_task(async_reader__role(reader, local)))
			continue;
		next = object_reader__follow(&reader->objects, local, "m_continuationObject");
		if (next.fields == resume.fields ||
		    object_reader__follow(&reader->objects, next, "m_action").fields ==
			    resume.fields) {
			awaiting->awaited = clr_object__address(local);
			awaiting->resumer = clr_object__address(next);
		}
	}
}

/* Its continuations are a list, innermost first. The runtime makes their types, without fields. */
static enum task_progress read_runtime_task(struct async_reader *reader, struct clr_object task,
					    struct async_calls *calls, struct awaiting *awaiting)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object head = object_reader__follow(objects, task, "m_stateObject"), base;
	size_t first = calls->count;

	if (!head.type)
		return TASK_IS_RUNNING;
	if (!reader->continuation_type || !reader->resume_info_type)
		find_continuation_types(reader);
	*awaiting = (struct awaiting){ 0, clr_object__address(head), clr_object__address(head) };
	for (struct clr_object at = head; at.type;
	     at = object_reader__follow(objects, base, "Next")) {
		struct async_site *site = site_of_continuation(reader, at);

		base = (struct clr_object){ reader->continuation_type, at.fields };
		if (site && calls->count == CALL_DEPTH_LIMIT) {
			calls->count = first;
			return TASK_IS_TOO_DEEP;
		}
		if (site)
			calls->all[calls->count++] = (struct async_call){
				site, (int32_t)object_reader__number(objects, base, "State", 0), at
			};
		else if (at.fields == head.fields)
			awaiting->awaited = clr_object__address(
				object_reader__follow(objects, at, "Task|Source"));
	}
	if (!awaiting->awaited)
		find_awaited(reader, task, head, awaiting);
	reverse(calls->all + first, calls->all + calls->count);
	return TASK_IS_PARKED;
}

enum task_progress task__read_calls(struct async_reader *reader, struct clr_object task,
				    struct async_calls *calls, struct awaiting *awaiting)
{
	*awaiting = (struct awaiting){ 0 };
	if (!task__is_pending(reader, task))
		return TASK_IS_OVER;
	return async_reader__role(reader, task) == ASYNC_BOX
		       ? read_box(reader, task, calls, awaiting)
		       : read_runtime_task(reader, task, calls, awaiting);
}

struct clr_object machine__box(struct async_reader *reader, struct clr_object machine)
{
	return object_reader__follow(&reader->objects, machine, "<>t__builder");
}

/* A ManualResetValueTaskSourceCore starts with a callback, and then what that is called with. */
static struct clr_object continuation_in(struct object_reader *objects, uint64_t core)
{
	return object_reader__at(objects, object_reader__word(objects, core + sizeof(uint64_t)));
}

struct clr_object task__continuation(struct async_reader *reader, struct clr_object task)
{
	struct object_reader *objects = &reader->objects;
	uint64_t core = 0;

	if (async_reader__role(reader, task) == ASYNC_BOX)
		core = object_reader__locate(objects, task, "_valueTaskSource")
			       ?: object_reader__locate(objects, machine_of(reader, task),
							"<>v__promiseOfValueOrEnd");
	return core ? continuation_in(objects, core)
		    : object_reader__follow(objects, task, "m_continuationObject");
}

struct clr_object async_call__owner(struct async_reader *reader, const struct async_call *call,
				    enum async_role role)
{
	struct clr_object owner;

	if (call->site->owner_role != role)
		return NULL_OBJECT;
	owner = async_reader__try(
		reader, object_reader__word(&reader->objects, clr_object__address(call->locals) +
								      call->site->owner_offset));
	return async_reader__role(reader, owner) == role ? owner : NULL_OBJECT;
}
