#include "user/model/stack.h"

#include <stdio.h>

#include "base/set.h"
#include "base/text.h"
#include "user/model/plumbing.h"

#define MODULE_LENGTH_LIMIT 255
#define NAME_LENGTH_LIMIT 2047

const char *const frame_kind_names[] = {
	"managed", "native", "kernel", "gc",	"jit",	"stub", "unknown",
	"cut",	   "type",   "holder", "route", "wait", NULL,
};

static struct set all_frames, all_stacks;
static uint64_t last_frame_id, last_stack_id;

const struct frame *frame__intern(enum frame_kind kind, const char *name, const char *module)
{
	char key[1 + MODULE_LENGTH_LIMIT + 1 + NAME_LENGTH_LIMIT];
	size_t module_length = module ? strnlen(module, MODULE_LENGTH_LIMIT) : 0;
	size_t name_at = 1 + module_length + 1;
	size_t size = name_at + strnlen(name, NAME_LENGTH_LIMIT);
	struct frame *frame;
	uint64_t hash;

	key[0] = (char)kind;
	memcpy(key + 1, module ?: "", module_length);
	key[name_at - 1] = '\0';
	memcpy(key + name_at, name, size - name_at);

	hash = set__hash(key, size);
	set_for_each_match(frame, &all_frames, hash)
		if (frame->key_size == size && !memcmp(frame->key, key, size))
			return frame__ref(frame);

	frame = xcalloc(1, sizeof(*frame) + size + 1);
	memcpy(frame->key, key, size);
	frame->key_size = size;
	frame->hash = hash;
	frame->kind = kind;
	frame->module = frame->key + 1;
	frame->name = frame->key + name_at;
	frame->id = ++last_frame_id;
	set__add(&all_frames, hash, frame);
	return frame__ref(frame);
}

const struct frame *frame__ref(const struct frame *frame)
{
	if (frame)
		((struct frame *)frame)->references++;
	return frame;
}

void frame__unref(const struct frame *frame)
{
	struct frame *owned = (struct frame *)frame;

	if (!owned || --owned->references)
		return;
	set__remove(&all_frames, owned->hash, owned);
	free(owned);
}

int frame__compare(const struct frame *a, const struct frame *b)
{
	if (a == b || !a || !b)
		return !!a - !!b;
	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module) ?: COMPARE(a->kind, b->kind);
}

int stack__compare(const struct stack *a, const struct stack *b)
{
	int order = 0;

	for (size_t i = 0; !order && i < MIN(a->depth, b->depth); i++)
		order = frame__compare(a->frames[i], b->frames[i]);
	return order ?: COMPARE(a->depth, b->depth);
}

/* Of frames if @plain is NULL, else of locations. A new one has no references yet. */
static struct stack *find_or_add(const struct stack *plain, const void *key, size_t depth)
{
	size_t size = depth * sizeof(void *);
	uint64_t hash = set__hash(key, size) ^ (plain ? plain->hash : 0);
	struct stack *stack;

	set_for_each_match(stack, &all_stacks, hash)
		if (stack->plain == (plain ?: stack) && stack->depth == depth &&
		    !memcmp(stack->key, key, size))
			return stack;

	stack = xreallocarray(NULL, 1, sizeof(*stack) + size);
	*stack = (struct stack){
		.id = ++last_stack_id,
		.depth = depth,
		.frames = plain ? plain->frames : (const void *)stack->key,
		.plain = plain ?: stack,
		.hash = hash,
	};
	memcpy(stack->key, key, size);
	set__add(&all_stacks, hash, stack);
	return stack;
}

const struct stack *stack__intern(const struct frame *const *frames, size_t depth)
{
	struct stack *stack = depth ? find_or_add(NULL, frames, depth) : NULL;

	for (size_t i = 0; stack && !stack->references && i < depth; i++)
		frame__ref(frames[i]);
	return stack__ref(stack);
}

const struct stack *stack_builder__intern(const struct stack_builder *builder)
{
	const struct stack *plain = stack__intern(builder->frames, builder->depth);
	struct stack *stack;
	size_t first = 0;

	while (first < builder->depth && !builder->locations[first])
		first++;
	if (first == builder->depth)
		return plain;
	stack = find_or_add(plain, builder->locations, builder->depth);
	if (stack->references)
		stack__unref(plain);
	for (size_t i = first; !stack->references && i < builder->depth; i++)
		location__ref(builder->locations[i]);
	return stack__ref(stack);
}

void stack_builder__add(struct stack_builder *builder, const struct frame *frame,
			const struct location *location)
{
	if (builder->depth == ARRAY_SIZE(builder->frames))
		return;
	builder->frames[builder->depth] = frame;
	builder->locations[builder->depth++] = location;
}

void stack_builder__copy(struct stack_builder *builder, const struct stack *stack, size_t at)
{
	stack_builder__add(builder, stack->frames[at], stack__location(stack, at));
}

const struct stack *stack__ref(const struct stack *stack)
{
	if (stack)
		((struct stack *)stack)->references++;
	return stack;
}

void stack__unref(const struct stack *stack)
{
	struct stack *owned = (struct stack *)stack;

	if (!owned || --owned->references)
		return;
	set__remove(&all_stacks, owned->hash, owned);
	for (size_t i = 0; i < owned->depth; i++) {
		if (owned->plain == owned)
			frame__unref(owned->frames[i]);
		else
			location__unref(stack__location(owned, i));
	}
	if (owned->plain != owned)
		stack__unref(owned->plain);
	free(owned);
}

bool frame__is_app(const struct frame *frame)
{
	static const char *const framework[] = {
		"System.",	    "Microsoft.AspNetCore", "Microsoft.Extensions.",
		"Microsoft.CSharp", "Microsoft.Net.Http.",  "Microsoft.Win32.",
	};
	/* A name from a perf map or a JIT event may come without its assembly. */
	const char *origin = frame->module[0] ? frame->module : frame->name;

	/* The runtime writes these itself, for P/Invokes and delegates, and in no assembly. */
	if (frame->kind != FRAME_MANAGED || text__starts_with(frame->name, "IL_STUB_"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(framework); i++)
		if (text__starts_with(origin, framework[i]))
			return false;
	return true;
}

bool frame__is_own(const struct frame *frame)
{
	static const char *const libraries[] = {
		"AWSSDK.",
		"Azure.",
		"Confluent.Kafka",
		"Dapper",
		"FSharp.Core",
		"Google.",
		"Grpc.",
		"MassTransit",
		"MediatR",
		"Microsoft.",
		"MongoDB.",
		"MySql",
		"Newtonsoft.",
		"NLog",
		"Npgsql",
		"OpenTelemetry",
		"Pipelines.Sockets.",
		"Polly",
		"RabbitMQ.",
		"Serilog",
		"StackExchange.",
		"Swashbuckle.",
		"Yarp.",
	};

	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (text__starts_with(frame->module[0] ? frame->module : frame->name, libraries[i]))
			return false;
	return frame__is_app(frame) && !frame__is_generated(frame);
}

bool frame__is_generated(const struct frame *frame)
{
	const char *arguments = strstr(frame->name, "(...)");

	return arguments && arguments > frame->name && strchr(frame->name + 1, '.') > arguments;
}

bool line_scope__covers(enum line_scope scope, const struct frame *frame)
{
	return scope == LINES_EVERYWHERE ? frame->kind == FRAME_MANAGED
					 : scope == LINES_IN_APP && frame__is_app(frame);
}

const struct frame *stack__app_frame(const struct stack *stack)
{
	const struct frame *managed = NULL;

	for (size_t i = 0, depth = stack__own_depth(stack); i < depth; i++) {
		if (frame__is_app(stack->frames[i]) && !frame__is_generated(stack->frames[i]))
			return stack->frames[i];
		if (!managed && stack->frames[i]->kind == FRAME_MANAGED)
			managed = stack->frames[i];
	}
	return managed;
}

const struct frame *stack__own_frame(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (frame__is_own(stack->frames[i]))
			return stack->frames[i];
	return NULL;
}

bool stack__is_whole(const struct stack *stack)
{
	return stack && stack->depth && stack->frames[stack->depth - 1]->kind != FRAME_CUT;
}

bool stack__holds(const struct stack *stack, const struct frame *frame)
{
	for (size_t i = 0, depth = stack__own_depth(stack); i < depth; i++)
		if (stack->frames[i] == frame)
			return true;
	return false;
}

const struct location *stack__app_location(const struct stack *stack)
{
	const struct frame *frame = stack && stack != stack->plain ? stack__app_frame(stack) : NULL;

	for (size_t i = 0; frame && i < stack->depth; i++)
		if (stack->frames[i] == frame)
			return stack__location(stack, i);
	return NULL;
}

/* Offsets in the framework, which ships no PDBs, would only split its frames. */
static const struct frame *spell_line(const struct frame *frame, const struct location *location)
{
	char *name;

	if (!location || !(location->line || frame__is_app(frame)))
		return frame__ref(frame);
	name = location__after(frame->name, location);
	frame = frame__intern(frame->kind, name, frame->module);
	free(name);
	return frame;
}

const struct stack *stack__spell_lines(const struct stack *stack)
{
	struct stack_builder spelled;

	if (stack == stack->plain)
		return stack__ref(stack);
	for (spelled.depth = 0; spelled.depth < stack->depth;) {
		const struct location *location = stack__location(stack, spelled.depth);

		stack_builder__add(&spelled, spell_line(stack->frames[spelled.depth], location),
				   location);
	}
	stack = stack_builder__intern(&spelled);
	while (spelled.depth)
		frame__unref(spelled.frames[--spelled.depth]);
	return stack;
}
