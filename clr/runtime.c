#include "clr/runtime.h"

#include <errno.h>

#include "clr/heap/object.h"

struct clr_runtime *clr_runtime__new(const struct memory *memory, struct clr_image image)
{
	struct clr_runtime *runtime = xcalloc(1, sizeof(*runtime));

	runtime->memory = memory;
	runtime->image = image;
	runtime->modules = (struct clr_modules){ memory, &runtime->layout };
	runtime_tables__init(&runtime->code, &runtime->modules);
	for (int part = 0; part < CLR_PART_COUNT; part++)
		runtime->states[part] = -EAGAIN;
	return runtime;
}

void clr_runtime__free(struct clr_runtime *runtime)
{
	if (!runtime)
		return;
	clr_types__close(&runtime->types);
	runtime_tables__free(&runtime->code);
	clr_modules__free(&runtime->modules);
	free(runtime);
}

bool clr_runtime__exists(const struct clr_runtime *runtime)
{
	uint8_t byte;

	return memory__read(runtime->memory, runtime->image.bias + runtime->image.symbols.dac_table,
			    &byte, sizeof(byte));
}

/* String.Empty is a static whose value is known. The runtime sets it as it starts. */
static int check_statics(struct clr_types *types, struct clr_problem *problem)
{
	struct clr_query query = clr_query__over(types);
	struct clr_object empty = clr_object__reference(
		&query, clr_query__core_type(&query, "System.String"), "Empty");

	if (!empty.type && !query.peek.failed)
		return -EAGAIN;
	if (empty.type != types->string || clr_object__integer(&query, empty, "_stringLength"))
		return clr_problem__set(problem, "its statics are not laid out as clrbpf expects");
	return 0;
}

static bool has_sound_statics(void *types)
{
	return !check_statics(types, &(struct clr_problem){ 0 });
}

/*
 * Before .NET 8 a collection can move String.Empty under that check. One can last for seconds, and
 * those versions no longer change, so the check is then waived.
 */
static bool is_excused_by_collection(struct clr_runtime *runtime)
{
	struct gc_epoch epoch;

	return runtime->layout.version < 8 &&
	       !gc_heap__open(&runtime->gc, runtime->memory, &runtime->layout,
			      &(struct clr_problem){ 0 }) &&
	       gc_heap__between_collections(&runtime->gc, 0, &epoch, has_sound_statics,
					    &runtime->types) != -EIO;
}

/* The runtime loads its first types after it has set up the GC. */
static int open_heap(struct clr_runtime *runtime, struct clr_problem *problem)
{
	struct clr_types *types = &runtime->types;
	int err = types->string ? 0 : clr_types__open(types, &runtime->modules, problem);

	if (err)
		return err;
	err = check_statics(types, problem);
	if (err == -ENOTSUP && is_excused_by_collection(runtime))
		return 0;
	return err ?: gc_heap__open(&runtime->gc, runtime->memory, &runtime->layout, problem);
}

static int open_part(struct clr_runtime *runtime, enum clr_part part, struct clr_problem *problem)
{
	static const uint32_t layouts[CLR_PART_COUNT] = {
		[CLR_CODE] = LAYOUT_TYPES | LAYOUT_CODE,
		[CLR_HEAP] = LAYOUT_TYPES | LAYOUT_FIELDS | LAYOUT_GC,
		[CLR_THREADS] = LAYOUT_THREADS,
		[CLR_LOADER] = LAYOUT_LOADER,
		[CLR_LOCKS] = LAYOUT_THREADS | LAYOUT_LOCKS,
		[CLR_DEBUG_INFO] = LAYOUT_DEBUG_INFO,
	};
	int err = clr_layout__read(&runtime->layout, layouts[part], runtime->memory,
				   &runtime->image, problem);

	/* All other code and types can be named without it. */
	if (!err && (part == CLR_CODE || part == CLR_LOADER))
		clr_layout__read(&runtime->layout, LAYOUT_EMITTED, runtime->memory, &runtime->image,
				 &(struct clr_problem){ 0 });
	return err || part != CLR_HEAP ? err : open_heap(runtime, problem);
}

int clr_runtime__open(struct clr_runtime *runtime, enum clr_part part)
{
	int *state = &runtime->states[part];

	if (*state != -EAGAIN)
		return *state;
	*state = open_part(runtime, part, &runtime->problems[part]);
	if (*state && !clr_runtime__exists(runtime))
		*state = -ESRCH;
	return *state;
}

const char *clr_runtime__explain(const struct clr_runtime *runtime, enum clr_part part, int err)
{
	switch (err) {
	case -EAGAIN:
		return "its runtime is still starting";
	case -ESRCH:
		return "it has ended";
	default:
		return runtime->problems[part].text;
	}
}
