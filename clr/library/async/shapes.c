#include "clr/library/async/shapes.h"

#include "base/text.h"
#include "clr/metadata/source_name.h"

#define ANCESTOR_LIMIT 32
#define TYPE_NAME_SIZE 512
#define COMPILER "System.Runtime.CompilerServices."
#define TASKS "System.Threading.Tasks."
#define CHANNELS "System.Threading.Channels."

/* Without the arity of the last part. A type that is not here has the role of its parent. */
static const struct known_type {
	const char *name;
	enum async_role role;
	const char *label;
} known_types[] = {
	{ COMPILER "AsyncTaskMethodBuilder`1+AsyncStateMachineBox", ASYNC_BOX },
	{ COMPILER "PoolingAsyncValueTaskMethodBuilder`1+StateMachineBox", ASYNC_BOX },
	{ COMPILER "AsyncHelpers+RuntimeAsyncTask", ASYNC_RUNTIME_TASK },
	{ TASKS "Task+WhenAllPromise", ASYNC_RELAY, "Task.WhenAll" },
	{ TASKS "Task+TwoTaskWhenAnyPromise", ASYNC_RELAY, "Task.WhenAny" },
	{ TASKS "TaskFactory+CompleteOnInvokePromise", ASYNC_RELAY, "Task.WhenAny" },
	{ TASKS "UnwrapPromise", ASYNC_RELAY, "Task.Run" },
	{ TASKS "Task+CancellationPromise", ASYNC_RELAY },
	{ TASKS "ValueTask+ValueTaskSourceAsTask", ASYNC_RELAY },
	{ TASKS "ValueTask`1+ValueTaskSourceAsTask", ASYNC_RELAY },
	{ TASKS "ContinuationTaskFromTask", ASYNC_RELAY, "Task.ContinueWith" },
	{ TASKS "ContinuationTaskFromResultTask", ASYNC_RELAY, "Task.ContinueWith" },
	{ TASKS "ContinuationResultTaskFromTask", ASYNC_RELAY, "Task.ContinueWith" },
	{ TASKS "ContinuationResultTaskFromResultTask", ASYNC_RELAY, "Task.ContinueWith" },
	{ "System.Threading.SemaphoreSlim+TaskNode", ASYNC_SEMAPHORE_WAITER },
	{ TASKS "Task+DelayPromise", ASYNC_DELAY },
	{ TASKS "Task", ASYNC_TASK },
	{ TASKS "Task+SetOnInvokeMres", ASYNC_BLOCKER },
	{ CHANNELS "VoidAsyncOperationWithData", ASYNC_CHANNEL_WRITE },
	{ CHANNELS "BlockedWriteAsyncOperation", ASYNC_CHANNEL_WRITE },
	{ CHANNELS "WaitingWriteAsyncOperation", ASYNC_CHANNEL_WRITE },
	{ CHANNELS "AsyncOperation", ASYNC_CHANNEL_READ },
	{ "System.IO.Pipelines.Pipe+DefaultPipeReader", ASYNC_PIPE_READ },
	{ "System.IO.Pipelines.Pipe+DefaultPipeWriter", ASYNC_PIPE_WRITE },
	{ "System.Threading.PeriodicTimer+State", ASYNC_PERIODIC_TIMER },
	{ "System.Net.Sockets.SocketAsyncEventArgs", ASYNC_SOCKET_OPERATION },
	{ "System.Net.Http.Http2Connection+Http2Stream", ASYNC_HTTP2_STREAM },
	{ "System.Threading.SemaphoreSlim", ASYNC_SEMAPHORE },
	{ TASKS "TaskCompletionSource", ASYNC_COMPLETION_SOURCE },
	{ "Microsoft.AspNetCore.Hosting.HostingApplication", ASYNC_HOSTING_APPLICATION },
	{ "Microsoft.AspNetCore.Routing.RouteEndpoint", ASYNC_ENDPOINT },
	{ "Microsoft.AspNetCore.Routing.Matching.DfaMatcher", ASYNC_ROUTE_MATCHER },
	{ "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol", ASYNC_REQUEST },
	{ "System.Net.Http.HttpConnectionBase", ASYNC_HTTP_CONNECTION },
	{ "System.Net.Http.HttpConnectionPool", ASYNC_HTTP_POOL },
	{ "Npgsql.PoolingDataSource", ASYNC_POSTGRES_POOL },
	{ "Npgsql.ConnectorPool", ASYNC_POSTGRES_POOL },
	{ "StackExchange.Redis.PhysicalConnection", ASYNC_REDIS_CONNECTION },
	{ "Grpc.Net.Client.Internal.GrpcCall", ASYNC_GRPC_CALL },
};

static void read_name(struct clr_modules *modules, const struct clr_type *type,
		      char name[TYPE_NAME_SIZE])
{
	struct strbuf out = strbuf__over(name, TYPE_NAME_SIZE);
	struct type_definition definition;
	char *arity;

	if (!type->component_size && method_table__definition(modules, type->address, &definition))
		metadata__add_type_name(definition.metadata, TABLE_TYPE_DEF, definition.row, &out);
	arity = strrchr(name, '`');
	if (arity && !strchr(arity, '+'))
		*arity = '\0';
}

static bool is_machine(const char *name)
{
	const char *last = strrchr(name, '+');

	return last && source_name__origin((struct span){ last + 1, strlen(last + 1) }) ==
			       TYPE_STATE_MACHINE;
}

static bool is_yield_awaiter(const struct clr_type *owner, const struct clr_field *field)
{
	const struct metadata *metadata = owner->definition.metadata;
	struct signature signature = { metadata__field(metadata, field->row).signature, metadata };
	char name[TYPE_NAME_SIZE];
	struct strbuf out = strbuf__over(name, sizeof(name));

	cursor__u8(&signature.bytes); /* says that it is a field's */
	signature__add_type(&signature, &out);
	return text__ends_with(name, "YieldAwaiter");
}

static void describe_machine(struct async_shape *shape, struct clr_types *types, const char *name)
{
	shape->role = ASYNC_MACHINE;
	shape->is_request_loop = strstr(name, ".HttpProtocol+<ProcessRequests>");
	clr_types__read_fields(types, shape->type);
	vec_for_each(field, &shape->type->fields) {
		if (!text__starts_with(field->name, "<>u__"))
			continue;
		if (is_yield_awaiter(shape->type, field))
			shape->can_yield = true;
		else
			vec__push(&shape->awaiters, field->offset);
	}
}

/* A box's last type argument is its state machine. */
static struct clr_type *inline_machine(struct clr_types *types, const struct clr_type *box)
{
	struct peek peek = { types->modules->memory };
	uint64_t handles;
	size_t count =
		method_table__arguments(types->modules->layout, &peek, box->address, &handles);
	struct clr_type *machine =
		count ? clr_types__get(types, peek__u64(&peek, handles + 8 * (count - 1))) : NULL;

	return machine && clr_type__is_value(machine) ? machine : NULL;
}

static const struct async_shape *find(struct async_shapes *shapes, struct clr_type *type,
				      int depth);

static void describe(struct async_shapes *shapes, struct async_shape *shape, int depth)
{
	struct clr_types *types = &shapes->kinds->runtime->types;
	const struct async_shape *parent;
	char name[TYPE_NAME_SIZE];

	read_name(types->modules, shape->type, name);
	if (is_machine(name)) {
		describe_machine(shape, types, name);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(known_types); i++) {
		if (!text__equal(known_types[i].name, name))
			continue;
		shape->role = known_types[i].role;
		shape->label = known_types[i].label;
		shape->machine =
			shape->role == ASYNC_BOX ? inline_machine(types, shape->type) : NULL;
		return;
	}
	parent = find(shapes, clr_types__get(types, shape->type->parent), depth + 1);
	if (parent->role != ASYNC_MACHINE)
		*shape = (struct async_shape){ shape->type, parent->role, parent->label,
					       parent->machine };
}

static const struct async_shape *find(struct async_shapes *shapes, struct clr_type *type, int depth)
{
	static const struct async_shape none;
	struct async_shape *shape;

	if (!type || depth == ANCESTOR_LIMIT)
		return &none;
	set_for_each_match(shape, &shapes->by_type, set__hash_word(type->address))
		if (shape->type == type)
			return shape;
	shape = xcalloc(1, sizeof(*shape));
	shape->type = type;
	set__add(&shapes->by_type, set__hash_word(type->address), shape);
	describe(shapes, shape, depth);
	return shape;
}

const struct async_shape *async_shapes__of(struct async_shapes *shapes, struct clr_type *type)
{
	return find(shapes, type, 0);
}

void async_shapes__free(struct async_shapes *shapes)
{
	for (size_t i = 0; i < shapes->by_type.capacity; i++) {
		struct async_shape *shape = shapes->by_type.slots[i].item;

		if (shape)
			vec__free(&shape->awaiters);
	}
	set__free_items(&shapes->by_type);
}
