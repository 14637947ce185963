#include "user/analyze/observe/resources.h"

#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/analyze/observe/amounts.h"

static bool passes_through(const struct stack *stack, const char *prefix)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (text__starts_with(stack->frames[i]->name, prefix))
			return true;
	return false;
}

/* The runtime throws OutOfMemoryException whenever it cannot make a thread. */
static bool starts_thread(const struct stack *stack)
{
	return passes_through(stack, "System.Threading.Thread.Start(") ||
	       passes_through(stack, "System.Threading.Thread.StartCore") ||
	       passes_through(stack, "System.Threading.Thread.StartInternal");
}

static void note_change(struct tally *tally, const char *name, const struct event *event)
{
	tally__note(tally, name, UNKNOWN, event->stack, event->resource.kept);
	tally__subtract(tally,
			(struct tally_key){ .name = name, .id = UNKNOWN, .stack = event->stack },
			MAX(event->resource.released, 0));
}

/* A program that starts loads each of its files once. */
static void add_assembly(struct resource_observation *resources, const struct event *event)
{
	const char *name = event->resource.name ?: "";
	struct tally_key key = { .name = name, .id = UNKNOWN };

	if (event->resource.kind == RESOURCE_DYNAMIC_ASSEMBLY ||
	    tally__find(&resources->assembly_names, key) ||
	    passes_through(event->stack, "System.Reflection.Assembly.Load(Byte[]") ||
	    passes_through(event->stack,
			   "System.Runtime.Loader.AssemblyLoadContext.LoadFromStream"))
		tally__note(&resources->assemblies, name, UNKNOWN, event->stack,
			    event->resource.kept);
	tally__note(&resources->assembly_names, name, UNKNOWN, NULL, event->resource.kept);
	if (event->resource.kind == RESOURCE_COLLECTIBLE_ASSEMBLY)
		amount__add(&resources->collectible_assemblies, event->resource.kept);
}

static void add_resource(struct resource_observation *resources, const struct event *event)
{
	int64_t kind = event->resource.kind;

	if (kind >= RESOURCE_ASSEMBLY && kind <= RESOURCE_COLLECTIBLE_ASSEMBLY)
		add_assembly(resources, event);
	else if (kind >= 0 && kind < RESOURCE_THREAD)
		note_change(&resources->descriptors, resource_kind_names[kind], event);
	else if (kind == RESOURCE_THREAD &&
		 !passes_through(event->stack,
				 "System.Threading.PortableThreadPool.WorkerThread.MaybeAdd"))
		note_change(&resources->threads, "", event);
}

static struct tally *failures_like(struct resource_observation *resources,
				   const struct event *event)
{
	const char *message = event->exception.message ?: "";

	if (text__equal(event->exception.type, OUT_OF_MEMORY_EXCEPTION) && event->stack)
		return starts_thread(event->stack) ? &resources->no_thread : &resources->no_memory;
	if (strstr(message, "on the number of inotify"))
		return &resources->no_inotify;
	return strstr(message, "Too many open files") ? &resources->no_descriptor : NULL;
}

void resource_observation__add(struct resource_observation *resources, const struct event *event)
{
	struct tally *failures;

	if (event->kind == EVENT_RESOURCE)
		add_resource(resources, event);
	else if (event->kind == EVENT_COUNTERS && event->counters.inotify_limit > 0)
		resources->inotify_limit = event->counters.inotify_limit;
	else if (event->kind == EVENT_EXCEPTION && event->exception.rethrow <= 0 &&
		 (failures = failures_like(resources, event)))
		tally__note(failures, event->exception.type, UNKNOWN, event->stack, 1);
}

void resource_observation__free(struct resource_observation *resources)
{
	struct tally *tallies[] = {
		&resources->descriptors,    &resources->threads,       &resources->assemblies,
		&resources->assembly_names, &resources->no_descriptor, &resources->no_inotify,
		&resources->no_thread,	    &resources->no_memory,
	};

	for (size_t i = 0; i < ARRAY_SIZE(tallies); i++)
		tally__free(tallies[i]);
}
