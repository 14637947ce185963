/*
 * What the readers of async calls share. They read the live process, so an address is good only
 * within one window, the time between two collections, unless its object is old.
 */
#pragma once

#include "clr/library/async/shapes.h"
#include "clr/library/kestrel.h"
#include "clr/walk/walk.h"

/* Where a call can be suspended: in a state machine, or at a point in a runtime-async method. */
struct async_site {
	uint32_t index;
	uint64_t key;
	const char *name, *module; /* the second is NULL for a relay */
	uint64_t code;		   /* in place of both, for a runtime-async method */
	uint64_t machine;	   /* the type of the state machine, if it is one */

	bool has_looked_for_owner;
	uint32_t owner_offset; /* in the object that has the call's variables; 0 if it has none */
	enum async_role owner_role;
	bool is_request_loop;
};

/* A way down that only the object below knows of. */
struct async_link {
	uint64_t above, below;
	uint64_t window; /* the only one in which it holds; 0 if both objects are old */
};

struct async_reader {
	struct clr_runtime *runtime;
	const struct memory *bulk; /* for searches; it may refuse a page */
	int64_t deadline_ns;
	enum request_detail request_detail;
	int64_t setup_ns; /* CPU time spent on what is done only once in a long while */

	struct object_reader objects;
	struct object_kinds kinds;
	struct async_shapes shapes;
	VEC(struct async_site *) sites;
	struct set sites_by_key;
	struct clr_type *continuation_type, *resume_info_type;

	struct gc_epoch epoch;
	uint64_t window;	      /* from 1; another after each collection */
	struct gc_ranges ranges;      /* see async_reader__read_ranges() */
	VEC(struct async_link) links; /* by @above */

	/* Those of semaphores.c and call_threads.c, which they make when first needed. */
	struct semaphore_names *semaphores;
	struct thread_stacks *threads;
	uint64_t readings; /* calls of a @read so far */
};

/* Needs CLR_HEAP. Takes the memory and the deadline of @options. @reader must not be moved
 * afterwards. */
void async_reader__init(struct async_reader *reader, struct clr_runtime *runtime,
			const struct walk_options *options);

/* As gc_heap__between_collections() does, with nothing cached at the start of each try. */
int async_reader__between_collections(struct async_reader *reader, bool (*read)(void *context),
				      void *context);

bool async_reader__read_ranges(struct async_reader *reader);
/* By the ranges as last read, which must have been in this window. */
bool async_reader__is_old(const struct async_reader *reader, uint64_t address);

static inline enum async_role async_reader__role(struct async_reader *reader,
						 struct clr_object object)
{
	return async_shapes__of(&reader->shapes, object.type)->role;
}

/* Null, and no failure of the query, unless an object is at @address. */
struct clr_object async_reader__try(struct async_reader *reader, uint64_t address);

#define REFERENCE_LIMIT 128

struct references {
	size_t count;
	struct reference {
		uint32_t offset;
		struct clr_object target;
	} all[REFERENCE_LIMIT];
};

/* The first of those that @object, which is no array, has in its fields. */
void async_reader__references(struct async_reader *reader, struct clr_object object,
			      struct references *references);

/* A new one has only its index and its key. */
struct async_site *async_reader__site(struct async_reader *reader, uint64_t key);
/* These return text that lasts as long as @reader. */
const char *async_reader__keep(struct async_reader *reader, const char *text);
const char *async_reader__type_name(struct async_reader *reader, const struct clr_type *type);
