#include "user/capture/throw_counts.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/text.h"
#include "user/capture/programs.h"

#define BATCH 64

/* How await, and anything else that keeps an exception for later, throws it again. */
#define DISPATCH_INFO_THROW "System.Runtime.ExceptionServices.ExceptionDispatchInfo.Throw("

/* Up to four of the frames that the kernel hashes are the runtime's managed dispatcher. */
#define BLAME_DEPTH (THROW_PATH_FRAMES - 4)

struct throw_site throw_site__read(const struct stack *stack)
{
	const struct frame *leaf = stack->frames[0], *blamed = leaf;

	/* Otherwise most sites would be the framework's ThrowHelper. */
	for (size_t i = MIN(stack->depth, BLAME_DEPTH); i--;)
		if (frame__is_app(stack->frames[i]))
			blamed = stack->frames[i];
	return (struct throw_site){
		.leaf = frame__ref(leaf),
		.blamed = frame__ref(blamed),
		.is_rethrow = text__starts_with(leaf->name, DISPATCH_INFO_THROW),
	};
}

void throw_site__release(struct throw_site *site)
{
	frame__unref(site->leaf);
	frame__unref(site->blamed);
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
	HASH_DEL(target->throw_sites, site);
	free(site->type);
	throw_site__release(site);
	free(site);
}

static int64_t send_count(const struct target *target, const struct throw_site *site, int64_t count)
{
	struct event event = target__event(target, EVENT_THROWS, target->counted_at);

	if (count <= 0 || !site->is_wanted)
		return 0;
	event.throws = (struct throws_event){ site->type, site->blamed ? site->blamed->name : NULL,
					      count, site->is_rethrow ? count : 0 };
	target__send(target, &event);
	return count;
}

int64_t throw_counts__send(struct target *target, int64_t unsorted)
{
	int fd = programs__map_fd(target->capture, "throws");
	int64_t total = send_count(target, &(struct throw_site){ .is_wanted = true }, unsorted);
	struct throw_site *site, *next;

	HASH_ITER(hh, target->throw_sites, site, next) {
		/* Every compilation of a method makes new paths, so idle ones must make room. */
		bool evict = site->seen == site->reported &&
			     target->capture->throw_keys > THROW_KEY_LIMIT / 2;
		struct wire_throw_count last;

		/* A count can be read a moment before the record that names it. */
		if (!site->leaf && !site->has_waited && (target->live & SUBJECT_EXCEPTIONS)) {
			site->has_waited = true;
			continue;
		}
		if (evict && bpf_map_lookup_and_delete_elem(fd, &site->key, &last) == 0)
			site->seen = last.count;
		total += send_count(target, site, (int64_t)(site->seen - site->reported));
		site->reported = site->seen;
		if (evict)
			free_site(target, site);
	}
	return total;
}

void throw_counts__forget(struct target *target)
{
	struct throw_site *site, *next;

	HASH_ITER(hh, target->throw_sites, site, next)
		free_site(target, site);
}
