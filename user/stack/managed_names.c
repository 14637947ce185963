#include "user/stack/managed_names.h"

#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/maps.h"
#include "base/text.h"
#include "clr/code/images.h"
#include "clr/code/jitted_il.h"
#include "clr/code/method_desc.h"
#include "clr/runtime.h"
#include "perfmap/symbol_file.h"
#include "user/lines/process_lines.h"

#define RANGE_LIMIT 32768
#define PAGE 4096
#define MISS_BITS 10
/* An unmapped page can become managed code, so a "no" is not for ever. */
#define MISS_NS NS_PER_SEC
#define LOOK_FOR_FILES_NS NS_PER_SEC
#define NOTE_IMAGES_NS (20 * NS_PER_MS)
/* After this much else, a mapping is another compiler's. */
#define UNMANAGED_LIMIT (32u << 20)
#define LISTING_LIMIT_NS (60 * NS_PER_SEC)
#define STUB_NAME "[stub]"

struct managed_names {
	struct clr_runtime *runtime;
	struct mapped_files files;
	struct images images;
	struct code_map seen;  /* what the tables and the images have said */
	struct code_map loads; /* what events have said */
	struct managed_code answer;
	int64_t gcs_begun, gcs_begun_at;
	bool has_warned, has_warned_of_lines;
	struct process_lines *lines; /* NULL until one is asked for */

	struct symbol_folder folder;
	struct symbol_file jitdump, perf_map;
	int64_t files_opened_ns, files_followed_ns;

	/* Addresses where neither the tables nor the images had code. */
	struct miss {
		uint64_t address;
		int64_t until_ns;
		bool certain; /* the tables could be read */
	} misses[1 << MISS_BITS];
};

struct managed_names *managed_names__new(pid_t pid, struct clr_runtime *runtime)
{
	struct managed_names *names = xcalloc(1, sizeof(*names));

	names->runtime = runtime;
	mapped_files__init(&names->files, pid, runtime->memory,
			   runtime->image.bias + runtime->image.symbols.dac_table);
	images__init(&names->images, &names->files);
	names->seen.limit = names->loads.limit = RANGE_LIMIT;
	symbol_folder__read(&names->folder, pid, names->files.root_fd);
	symbol_file__init(&names->jitdump, &jitdump_format);
	symbol_file__init(&names->perf_map, &perf_map_format);
	return names;
}

void managed_names__free(struct managed_names *names)
{
	if (!names)
		return;
	process_lines__free(names->lines);
	symbol_file__free(&names->perf_map);
	symbol_file__free(&names->jitdump);
	symbol_folder__free(&names->folder);
	code_map__clear(&names->loads);
	code_map__clear(&names->seen);
	images__free(&names->images);
	mapped_files__free(&names->files);
	free(names);
}

void managed_names__note_images(struct managed_names *names)
{
	mapped_files__note(&names->files, clock__monotonic() - NOTE_IMAGES_NS);
}

void managed_names__note_images_now(struct managed_names *names)
{
	mapped_files__note(&names->files, clock__monotonic());
}

bool managed_names__has_assembly(struct managed_names *names)
{
	managed_names__note_images(names);
	vec_for_each(part, &names->files.parts)
		if (!part->executable && mapped_files__image_in(&names->files, part))
			return true;
	return false;
}

size_t managed_names__image_count(struct managed_names *names)
{
	size_t count = 0;

	managed_names__note_images(names);
	vec_for_each(part, &names->files.parts)
		count += part->executable;
	return count;
}

const struct memory *managed_names__memory(const struct managed_names *names)
{
	return &names->files.memory;
}

static void open_files(struct managed_names *names, int64_t ns)
{
	if (names->files_opened_ns && ns - LOOK_FOR_FILES_NS < names->files_opened_ns)
		return;
	names->files_opened_ns = clock__monotonic();
	symbol_file__open(&names->jitdump, &names->folder);
	symbol_file__open(&names->perf_map, &names->folder);
}

/* A jitdump has times and a perf map has none, so the jitdump speaks first. */
static struct code_range *find_in_files(struct managed_names *names, uint64_t address, int64_t ns)
{
	open_files(names, ns);
	if (ns > names->files_followed_ns) {
		names->files_followed_ns = clock__monotonic();
		symbol_file__follow(&names->jitdump, &names->folder);
		symbol_file__follow(&names->perf_map, &names->folder);
	}
	if (code_map__latest(&names->jitdump.map, address))
		return code_map__at(&names->jitdump.map, address, ns);
	return code_map__latest(&names->perf_map.map, address);
}

int managed_names__check(struct managed_names *names)
{
	if (!mapped_files__process_lives(&names->files))
		return -ESRCH;
	return clr_runtime__open(names->runtime, CLR_CODE);
}

static void warn_of_cycle(struct managed_names *names)
{
	if (!names->runtime->code.ranges.has_cycle || names->has_warned)
		return;
	names->has_warned = true;
	log__warn("pid %d: its runtime's tables of code run in a circle, so some methods have no "
		  "name",
		  names->folder.pid);
}

static bool read_code(struct managed_names *names, uint64_t address, int64_t ns,
		      struct found_code *found)
{
	struct ready_to_run *image = images__known(&names->images, address);
	enum tables_answer answer = TABLES_NOTHING;

	if (image)
		return ready_to_run__find(image, address, found);
	if (!clr_runtime__open(names->runtime, CLR_CODE))
		answer = runtime_tables__find(&names->runtime->code, address, ns, found);
	switch (answer) {
	case TABLES_FOUND:
		/* What was read while the process died is not to be trusted. */
		return mapped_files__process_lives(&names->files);
	case TABLES_IMAGE:
		/* From here on its file can stand in for it. */
		if (!mapped_files__find(&names->files, address))
			mapped_files__note(&names->files, ns);
		return images__find(&names->images, found->low, address, found);
	case TABLES_NOTHING:
		break;
	}
	warn_of_cycle(names);
	if (!managed_names__check(names))
		return false;
	mapped_files__note(&names->files, ns - NOTE_IMAGES_NS);
	return images__find(&names->images, 0, address, found);
}

static void spell(struct found_code *found, char name[METHOD_NAME_SIZE])
{
	const struct method_text *method = &found->method;

	found->code.module = method->assembly;
	if (found->code.kind == MANAGED_STUB)
		found->code.name = STUB_NAME;
	else if (*method->name)
		found->code.name = method_name__spell(method->type, method->name, method->signature,
						      name, METHOD_NAME_SIZE);
}

static bool is_same_code(const struct managed_code *a, const struct managed_code *b)
{
	return a->start == b->start && a->size == b->size && a->method_id == b->method_id &&
	       text__equal(a->name, b->name);
}

void managed_names__note_gcs(struct managed_names *names, int64_t begun, int64_t monotonic_ns)
{
	names->gcs_begun = begun;
	names->gcs_begun_at = monotonic_ns;
}

/* Code that ran at @ns is freed only after another GC; a dynamic method, which has no type, two. */
static bool was_there_at(struct managed_names *names, const struct found_code *found, int64_t ns)
{
	bool is_dynamic = *found->method.name && !*found->method.type;
	struct peek peek = { names->runtime->memory };
	uint64_t since;

	if (ns != names->gcs_begun_at || clr_runtime__open(names->runtime, CLR_HEAP))
		return false;
	since = (uint64_t)gc_heap__collections_begun(&names->runtime->gc, &peek) - names->gcs_begun;
	return !peek.failed && since < (is_dynamic ? 2 : 1);
}

/*
 * The tables describe the present, and a sample is a moment old. Code that can be freed is read
 * again for each sample that is newer than the last reading. If a method has gone in between,
 * only the count of GCs can say which side of the change the sample was on.
 */
static struct code_range *find_in_process(struct managed_names *names, uint64_t address, int64_t ns)
{
	struct code_range *range = code_map__latest(&names->seen, address);
	char name[METHOD_NAME_SIZE];
	struct found_code found;
	int64_t now, since = INT64_MIN;

	if (range && ns <= range->checked_ns)
		return code_map__at(&names->seen, address, ns);
	now = clock__monotonic();
	open_files(names, now);
	if (!read_code(names, address, ns, &found)) {
		if (!range || !mapped_files__process_lives(&names->files))
			return range;
		code_map__end(&names->seen, range, range->checked_ns + 1);
		return NULL;
	}
	spell(&found, name);
	found.code.can_be_freed = found.may_change;
	if (range && range->code.kind != MANAGED_STUB && !is_same_code(&range->code, &found.code)) {
		code_map__end(&names->seen, range, range->checked_ns + 1);
		since = was_there_at(names, &found, ns) ? ns : now;
		range = NULL;
	}
	if (!range || !is_same_code(&range->code, &found.code)) {
		found.code.has_prologue = found.code.kind == MANAGED_JITTED &&
					  memory__read(&names->files.memory, found.code.start,
						       found.code.prologue, MANAGED_PROLOGUE_BYTES);
		range = code_map__add(&names->seen, &found.code, found.low, found.high, since);
	}
	range->checked_ns = found.may_change ? now : INT64_MAX;
	return ns >= range->since_ns ? range : NULL;
}

static struct miss *miss_slot(struct managed_names *names, uint64_t address)
{
	return &names->misses[address * 0x9e3779b97f4a7c15ULL >> (64 - MISS_BITS)];
}

/* An event knows the time and the tier; the tables know the assembly and the funclets. */
static const struct managed_code *
combine(struct managed_names *names, const struct code_range *load, const struct code_range *seen)
{
	if (seen && seen->code.can_be_freed) {
		names->answer = load->code;
		names->answer.can_be_freed = true;
		return &names->answer;
	}
	if (!seen || seen->checked_ns != INT64_MAX || !seen->code.name ||
	    seen->code.method_id != load->code.method_id)
		return &load->code;
	names->answer = seen->code;
	names->answer.tier = load->code.tier;
	return &names->answer;
}

const struct managed_code *managed_names__find(struct managed_names *names, uint64_t address,
					       int64_t monotonic_ns)
{
	const struct code_range *load = code_map__at(&names->loads, address, monotonic_ns);
	struct miss *miss = miss_slot(names, address);
	bool missed = miss->address == address && monotonic_ns < miss->until_ns;
	const struct code_range *found;

	if (load && load->code.dynamic)
		return &load->code;
	found = missed ? NULL : find_in_process(names, address, monotonic_ns);
	if (!found && !missed && !code_map__latest(&names->seen, address)) {
		*miss = (struct miss){ address, monotonic_ns + MISS_NS,
				       !managed_names__check(names) };
		missed = true;
	}
	if (load)
		return combine(names, load, found);
	if (missed && miss->certain)
		return NULL;
	/* The files can be large, so they are read only once nothing else has a name. */
	if (!found || !found->code.name)
		found = find_in_files(names, address, monotonic_ns) ?: found;
	return found ? &found->code : NULL;
}

static struct process_lines *lines_of(struct managed_names *names, const char *symbols)
{
	if (!names->lines)
		names->lines = process_lines__new(&names->files, symbols);
	return names->lines;
}

static bool can_read_debug_info(struct managed_names *names)
{
	int err = clr_runtime__open(names->runtime, CLR_DEBUG_INFO);

	if (err == -ENOTSUP && !names->has_warned_of_lines) {
		names->has_warned_of_lines = true;
		log__warn("pid %d: its frames have no lines: %s", names->folder.pid,
			  clr_runtime__explain(names->runtime, CLR_DEBUG_INFO, err));
	}
	return !err;
}

const struct location *managed_names__locate(struct managed_names *names,
					     const struct managed_code *code, uint64_t address,
					     const char *symbols)
{
	char name[METHOD_NAME_SIZE];
	struct il_position position;
	struct found_code found;

	if (code->dynamic || !can_read_debug_info(names) || !read_code(names, address, 0, &found))
		return NULL;
	/* @code may since have been freed, and another method put there. */
	spell(&found, name);
	if (!text__equal(found.code.name, code->name))
		return NULL;
	if (found.code.kind == MANAGED_JITTED
		    ? !jitted_il__find(&names->runtime->modules, &found, address, &position)
		    : !images__find_il(&names->images, address, &position))
		return NULL;
	return process_lines__locate(lines_of(names, symbols), &position);
}

bool managed_names__is_runtime_async(struct managed_names *names, uint64_t start)
{
	struct method_definition method;
	struct il_position position;
	struct found_code found;

	if (managed_names__check(names) || !read_code(names, start, 0, &found))
		return false;
	if (found.code.kind == MANAGED_JITTED)
		return method_desc__definition(&names->runtime->modules, found.code.method_id,
					       &method) &&
		       metadata__is_runtime_async(method.owner.metadata, method.row);
	return images__find_il(&names->images, start, &position) &&
	       metadata__is_runtime_async(position.metadata, position.row);
}

const struct location *managed_names__locate_await(struct managed_names *names, uint64_t machine,
						   int32_t state, const char *symbols)
{
	if (managed_names__check(names))
		return NULL;
	return process_lines__locate_await(lines_of(names, symbols), &names->runtime->modules,
					   machine, state);
}

bool managed_names__rules_out(struct managed_names *names, uint64_t address)
{
	const struct miss *miss = miss_slot(names, address);

	return miss->address == address && miss->certain;
}

void managed_names__loaded(struct managed_names *names, const struct method_load *load)
{
	char name[METHOD_NAME_SIZE];
	struct managed_code code = {
		.kind = MANAGED_JITTED,
		.start = load->start,
		.size = load->size,
		.name = method_load__name(load, name, sizeof(name)),
		.module = "",
		.tier = load->tier,
		.method_id = load->method_id,
		.dynamic = load->dynamic,
		.can_be_freed = load->dynamic,
		.has_prologue = load->prologue != NULL,
	};

	if (load->prologue)
		memcpy(code.prologue, load->prologue, sizeof(code.prologue));
	if (load->start < load->start + load->size)
		code_map__add(&names->loads, &code, load->start, load->start + load->size,
			      load->monotonic_ns);
	/* Only the tables know the frame that it takes over, and they end with the process. */
	if (text__equal(load->tier, "tier1_osr"))
		find_in_process(names, load->start, load->monotonic_ns);
}

void managed_names__unloaded(struct managed_names *names, uint64_t start, int64_t monotonic_ns)
{
	struct code_range *range = code_map__latest(&names->loads, start);

	if (range && range->since_ns <= monotonic_ns)
		code_map__end(&names->loads, range, monotonic_ns);
}

void managed_names__forget_unchecked(struct managed_names *names, int64_t since_ns)
{
	code_map__drop_unchecked(&names->seen, since_ns);
}

void managed_names__loads_missed(struct managed_names *names)
{
	code_map__clear(&names->loads);
}

/* On to the next page, or to a range that begins within this one. */
static uint64_t skip_unmanaged(struct managed_names *names, uint64_t address, int64_t now)
{
	uint64_t last = address | (PAGE - 1);
	const struct ready_to_run *image = images__known(&names->images, last);
	struct range_section section;

	if (image)
		return MIN(ready_to_run__code_after(image, address), last + 1);
	if (code_ranges__find(&names->runtime->code.ranges, last, now, &section) &&
	    section.begin > address)
		return section.begin;
	return last + 1;
}

/* False if @deadline came first, as it does only if the tables lie. */
static bool visit_mapping(struct managed_names *names, const struct mapping *mapping,
			  int64_t deadline, managed_visit_fn visit, void *context)
{
	uint64_t address = mapping->start, last_managed = address;
	int64_t now = clock__monotonic();
	char name[METHOD_NAME_SIZE];
	struct found_code found;

	while (address < mapping->end && address - last_managed < UNMANAGED_LIMIT) {
		const struct code_range *listed;

		if (clock__monotonic() > deadline)
			return false;
		if (!read_code(names, address, now, &found)) {
			address = skip_unmanaged(names, address, now);
			continue;
		}
		spell(&found, name);
		listed = found.code.name ? NULL : find_in_files(names, address, now);
		if (listed)
			found.code.name = listed->code.name;
		if (found.code.kind != MANAGED_STUB && found.low >= mapping->start)
			visit(context, &found.code);
		last_managed = address = MAX(found.high, address + 1);
	}
	return true;
}

int managed_names__each(struct managed_names *names, managed_visit_fn visit, void *context)
{
	int err = managed_names__check(names);
	int64_t deadline = clock__monotonic() + LISTING_LIMIT_NS;
	struct maps maps = { 0 };

	if (!err)
		err = maps__read(&maps, names->files.pid);
	open_files(names, clock__monotonic());
	vec_for_each(mapping, &maps.all) {
		if (!err && mapping->executable && !text__ends_with(mapping->path, ".so") &&
		    !visit_mapping(names, mapping, deadline, visit, context))
			err = -ETIME;
	}
	maps__free(&maps);
	return err ?: managed_names__check(names);
}
