#include "user/capture/throw_counts.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/text.h"
#include "user/capture/programs.h"
#include "user/stack/unwinder.h"

#define BATCH 64
/* A site with fewer throws in a second may have had no more, so its share is given no name. */
#define LEAST_WEIGHT 10
#define LEAST_SAMPLE 100

/* How await, and anything else that keeps an exception for later, throws it again. */
#define DISPATCH_INFO_THROW "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw("

/* Up to four of the frames that the kernel hashes are the runtime's managed dispatcher. */
#define BLAME_DEPTH (THROW_PATH_FRAMES - 4)

/* The app's nearest frame. Otherwise most sites would be the framework's ThrowHelper. */
static size_t find_blamed(const struct stack *stack)
{
	for (size_t i = 0; i < MIN(stack->depth, BLAME_DEPTH); i++)
		if (frame__is_app(stack->frames[i]))
			return i;
	return 0;
}

bool frame__rethrows(const struct frame *frame)
{
	return text__starts_with(frame->name, DISPATCH_INFO_THROW);
}

struct throw_site throw_site__read(const struct stack *stack)
{
	const struct frame *leaf = stack->frames[0], *blamed = stack->frames[find_blamed(stack)];

	return (struct throw_site){
		.leaf = frame__ref(leaf),
		.blamed = frame__ref(blamed),
		.is_rethrow = frame__rethrows(leaf),
	};
}

void throw_site__release(struct throw_site *site)
{
	frame__unref(site->leaf);
	frame__unref(site->blamed);
	stack__unref(site->line);
	vec_for_each(part, &site->unreported)
		frame__unref(part->blamed);
	vec__free(&site->unreported);
}

struct throw_site *throw_counts__site(struct target *target, const struct wire_throw_key *key,
				      const __u16 *type)
{
	char text[3 * THROW_TYPE_UNITS + 4];
	struct throw_site *site;

	HASH_FIND(hh, target->throw_sites, key, sizeof(*key), site);
	if (site)
		return site;

	site = xcalloc(1, sizeof(*site));
	site->key = *key;
	site->type = xstrdup(record__text(text, sizeof(text), type, THROW_TYPE_UNITS));
	site->is_rethrow = key->rethrown;
	site->has_waited = !key->path_hash;
	site->is_wanted =
		exception_type__matches(target->capture->options->exception_type, site->type);
	HASH_ADD(hh, target->throw_sites, key, sizeof(*key), site);
	if (!site->is_wanted)
		bpf_map_update_elem(programs__map_fd(target->capture, "unwanted_types"),
				    &key->type_hash, &(uint8_t){ 1 }, BPF_ANY);
	return site;
}

/* Sets aside the throws up to @last that have no site yet, as those of @blamed. */
static void settle(struct throw_site *site, const struct frame *blamed, uint64_t last)
{
	if (last <= site->settled)
		return;
	vec__push(&site->unreported,
		  (struct site_count){ frame__ref(blamed), (int64_t)(last - site->settled) });
	site->settled = last;
}

static bool is_unsteady(struct target *target, const struct stack *stack,
			const struct frame *blamed)
{
	const struct frame *freeable = unwinder__freeable_frame(target__unwinder(target));

	/* A method that was freed before its throw was read has no name. */
	if (stack->frames[0]->kind == FRAME_UNKNOWN && blamed != stack->frames[0])
		return true;
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->frames[i] == freeable || stack->frames[i] == blamed)
			return stack->frames[i] == freeable;
	return false;
}

static void note_line(struct throw_site *site, const struct stack *stack)
{
	size_t at = find_blamed(stack);
	struct stack_builder line;

	if (!site->leaf && stack__location(stack, at)) {
		line.depth = 0;
		stack_builder__copy(&line, stack, at);
		site->line = stack_builder__intern(&line);
	} else if (site->line && stack__location(site->line, 0) != stack__location(stack, at)) {
		stack__unref(site->line);
		site->line = NULL;
	}
}

void throw_counts__locate(struct target *target, struct throw_site *site,
			  const struct wire_throw *record, const struct stack *stack)
{
	uint64_t ordinal = record->ordinal;
	struct throw_site own;

	if (!site->key.path_hash)
		return;
	note_line(site, stack);
	if (site->leaf && !site->is_unsteady)
		return;
	own = throw_site__read(stack);
	if (!site->leaf && is_unsteady(target, stack, own.blamed)) {
		site->is_unsteady = true;
		bpf_map_update_elem(programs__map_fd(target->capture, "unsteady_throws"),
				    &site->key, &(uint8_t){ 1 }, BPF_ANY);
	}
	if (site->leaf && site->blamed != own.blamed) {
		settle(site, site->blamed, MIN(site->confirmed, ordinal - 1));
		settle(site, NULL, ordinal - 1);
		site->has_changed = true;
	}
	frame__unref(site->leaf);
	frame__unref(site->blamed);
	site->leaf = own.leaf;
	site->blamed = own.blamed;
	site->is_rethrow |= own.is_rethrow;
	site->confirmed = ordinal;
	site->gcs_begun = record->gcs_begun;
}

void throw_site__confirm(struct throw_site *site, const struct wire_throw *record)
{
	if (site->leaf && record->gcs_begun >= 0 && record->gcs_begun == site->gcs_begun)
		site->confirmed = MAX(site->confirmed, record->ordinal);
}

void throw_counts__read(struct capture *capture)
{
	struct wire_throw_count values[BATCH];
	struct wire_throw_key keys[BATCH];
	int fd = programs__map_fd(capture, "throws"), err = 0;
	uint64_t position;

	capture->throw_keys = 0;
	for (void *from = NULL; !err; from = &position) {
		uint32_t count = BATCH;

		err = bpf_map_lookup_batch(fd, from, &position, keys, values, &count, NULL);
		for (uint32_t i = 0; i < count && (!err || err == -ENOENT); i++) {
			struct target *target = capture->by_slot[keys[i].slot];

			capture->throw_keys++;
			if (target && target->process->id == keys[i].serial)
				throw_counts__site(target, &keys[i], values[i].type)->seen =
					values[i].count;
			else
				bpf_map_delete_elem(fd, &keys[i]);
		}
	}
	programs__control(capture)->throws_nearly_full =
		capture->throw_keys > THROW_KEY_LIMIT * 3 / 4;
}

static void free_site(struct target *target, struct throw_site *site)
{
	if (site->is_unsteady)
		bpf_map_delete_elem(programs__map_fd(target->capture, "unsteady_throws"),
				    &site->key);
	HASH_DEL(target->throw_sites, site);
	free(site->type);
	throw_site__release(site);
	free(site);
}

struct sent {
	int64_t total, without_site;
};

static void send_count(const struct target *target, const struct throw_site *site,
		       struct site_count part, struct sent *sent)
{
	struct event event = target__event(target, EVENT_THROWS, target->counted_at);

	if (part.count <= 0 || !site->is_wanted)
		return;
	event.throws = (struct throws_event){
		site->type, part.blamed ? part.blamed->name : NULL, part.count,
		site->is_rethrow ? part.count : (int64_t)((double)part.count * part.silent_share),
		part.is_estimated
	};
	if (site->line && site->line->frames[0] == part.blamed)
		event.stack = stack__ref(site->line);
	target__send(target, &event);
	sent->total += part.count;
	sent->without_site += site->type && !part.blamed ? part.count : 0;
}

static void send_site(const struct target *target, struct throw_site *site, bool is_last,
		      struct sent *sent)
{
	if (site->is_unsteady) {
		/* The stacks of the newest throws may still be in the ring. */
		settle(site, site->blamed, MIN(site->confirmed, site->seen));
		settle(site, site->has_changed ? NULL : site->blamed,
		       is_last ? site->seen : site->seen_before);
	} else {
		settle(site, site->blamed, site->seen);
	}
	site->seen_before = site->seen;
	vec_for_each(part, &site->unreported) {
		send_count(target, site, *part, sent);
		frame__unref(part->blamed);
	}
	vec__free(&site->unreported);
}

/*
 * Returns the sum of the weights. A second can pass with the probe at rest, or hold only the edge
 * of a watch, and the last weights then stand.
 */
static int64_t weigh_sites(struct target *target)
{
	int64_t fresh = 0, total = 0;

	for (struct throw_site *site = target->throw_sites; site; site = site->hh.next)
		fresh += (int64_t)(site->seen - site->weighed);
	for (struct throw_site *site = target->throw_sites; site; site = site->hh.next) {
		if (fresh >= LEAST_SAMPLE) {
			site->weight = (int64_t)(site->seen - site->weighed);
			site->weighed = site->seen;
		}
		total += site->weight;
	}
	return total;
}

int64_t throw_counts__estimate(struct target *target, struct missed_throws missed)
{
	struct site_count part = { .is_estimated = true, .silent_share = missed.silent_share };
	int64_t total_weight = weigh_sites(target), named_weight = 0;
	struct sent sent = { 0 };

	if (!missed.count)
		return 0;
	for (struct throw_site *site = target->throw_sites; site; site = site->hh.next) {
		if (site->weight < LEAST_WEIGHT)
			continue;
		named_weight += site->weight;
		part.blamed = site->has_changed ? NULL : site->blamed;
		part.count = (int64_t)((double)named_weight / (double)total_weight *
				       (double)missed.count) -
			     sent.total;
		send_count(target, site, part, &sent);
	}
	part.blamed = NULL;
	part.count = missed.count - sent.total;
	send_count(target, &(struct throw_site){ .is_wanted = true }, part, &sent);
	target__lost(target, "exceptions by type and site", missed.count, target->counted_at,
		     "a storm was sampled " LOST_ON_PURPOSE
		     ", so its shares are estimated; the total is the runtime's own");
	return sent.total;
}

int64_t throw_counts__send(struct target *target, int64_t unsorted)
{
	int fd = programs__map_fd(target->capture, "throws");
	bool is_live = target->live & SUBJECT_EXCEPTIONS;
	struct throw_site *site, *next;
	struct sent sent = { 0 };

	send_count(target, &(struct throw_site){ .is_wanted = true },
		   (struct site_count){ NULL, unsorted }, &sent);
	HASH_ITER(hh, target->throw_sites, site, next) {
		/* Every compilation of a method makes new paths, so idle ones must make room. */
		bool evict = site->seen == site->settled &&
			     target->capture->throw_keys > THROW_KEY_LIMIT / 2;
		struct wire_throw_count last;

		/* A count can be read a moment before the record that names it. */
		if (!site->leaf && !site->has_waited && is_live) {
			site->has_waited = true;
			continue;
		}
		if (evict && bpf_map_lookup_and_delete_elem(fd, &site->key, &last) == 0)
			site->seen = last.count;
		send_site(target, site, evict || !is_live, &sent);
		if (evict)
			free_site(target, site);
	}
	if (sent.without_site)
		target__lost(target, "exceptions sites", sent.without_site, target->counted_at,
			     "there were too many new call paths, or no stack came; these throws "
			     "count under their type alone");
	if (unsorted)
		target__lost(target, "exceptions types", unsorted, target->counted_at,
			     "too many types were thrown at once; these throws count only in the "
			     "total");
	return sent.total;
}

void throw_counts__forget(struct target *target)
{
	struct throw_site *site, *next;

	HASH_ITER(hh, target->throw_sites, site, next)
		free_site(target, site);
}
