#include "user/heap/chain_wire.h"

static void put(FILE *out, uint64_t number, size_t size)
{
	fwrite_unlocked(&number, size, 1, out);
}

static void put_text(FILE *out, const char *text)
{
	put(out, text != NULL, 1);
	if (text)
		fwrite_unlocked(text, strlen(text) + 1, 1, out);
}

static const char *take_text(struct cursor *bytes)
{
	return cursor__u8(bytes) ? cursor__string(bytes) : NULL;
}

static void put_wait(FILE *out, const struct async_wait *wait)
{
	put(out, wait->kind, 1);
	put(out, wait->fd, 4);
	put(out, wait->port, 4);
	put_text(out, wait->name);
	put_text(out, wait->address);
}

static void take_wait(struct cursor *bytes, struct async_wait *wait)
{
	uint8_t kind = cursor__u8(bytes);

	bytes->failed |= kind >= WAITS_KIND_COUNT;
	wait->kind = bytes->failed ? WAITS_UNSEEN : kind;
	wait->fd = (int32_t)cursor__u32(bytes);
	wait->port = (int32_t)cursor__u32(bytes);
	wait->name = take_text(bytes);
	wait->address = take_text(bytes);
}

static void put_thread(FILE *out, const struct async_chain *chain)
{
	put(out, chain->thread.own_tid, 4);
	if (!chain->thread.own_tid)
		return;
	put(out, chain->thread_depth, 2);
	put(out, chain->thread.witness_address, 8);
	put(out, chain->thread.witness, 8);
	put(out, chain->thread.stack_base, 8);
}

static void take_thread(struct cursor *bytes, struct async_chain *chain)
{
	chain->thread.own_tid = (int32_t)cursor__u32(bytes);
	if (!chain->thread.own_tid)
		return;
	chain->thread_depth = cursor__u16(bytes);
	chain->thread.witness_address = cursor__u64(bytes);
	chain->thread.witness = cursor__u64(bytes);
	chain->thread.stack_base = cursor__u64(bytes);
}

static void put_request(FILE *out, const struct chain_request *request)
{
	put(out, request->exists, 1);
	if (!request->exists)
		return;
	put(out, request->has_client_gone, 1);
	put(out, request->age_ns, 8);
	put_text(out, request->method);
	put_text(out, request->protocol);
	put_text(out, request->route);
	put_text(out, request->path);
}

static void take_request(struct cursor *bytes, struct chain_request *request)
{
	request->exists = cursor__u8(bytes);
	if (!request->exists)
		return;
	request->has_client_gone = cursor__u8(bytes);
	request->age_ns = (int64_t)cursor__u64(bytes);
	request->method = take_text(bytes);
	request->protocol = take_text(bytes);
	request->route = take_text(bytes);
	request->path = take_text(bytes);
}

static void put_chain(FILE *out, const struct async_chains *chains, const struct async_chain *chain)
{
	put(out, chain->depth, 2);
	put_wait(out, &chain->wait);
	put_thread(out, chain);
	put_request(out, &chain->request);
	for (size_t i = chain->first_step; i < chain->first_step + chain->depth; i++) {
		put(out, chains->steps.items[i].site, 4);
		put(out, chains->steps.items[i].state, 4);
	}
}

void chain_wire__write(FILE *out, const struct async_reader *reader,
		       const struct async_chains *chains, int64_t weight_ns, size_t *sites_sent)
{
	put(out, reader->sites.count - *sites_sent, 4);
	put(out, chains->all.count, 4);
	put(out, chains->torn, 8);
	put(out, weight_ns, 8);
	put_text(out, chains->incomplete);
	for (; *sites_sent < reader->sites.count; ++*sites_sent) {
		const struct async_site *site = reader->sites.items[*sites_sent];

		put(out, site->code, 8);
		put(out, site->machine, 8);
		put_text(out, site->name);
		put_text(out, site->module);
	}
	vec_for_each(chain, &chains->all)
		put_chain(out, chains, chain);
}

struct chains_header chain_wire__read_header(struct cursor *bytes)
{
	struct chains_header header;

	header.site_count = cursor__u32(bytes);
	header.chain_count = cursor__u32(bytes);
	header.torn = cursor__u64(bytes);
	header.weight_ns = (int64_t)cursor__u64(bytes);
	header.incomplete = take_text(bytes);
	bytes->failed |= header.chain_count > CHAIN_LIMIT || header.torn > UINT32_MAX ||
			 header.weight_ns < 0;
	return header;
}

struct async_site chain_wire__read_site(struct cursor *bytes)
{
	struct async_site site = { .code = cursor__u64(bytes) };

	site.machine = cursor__u64(bytes);
	site.name = take_text(bytes);
	site.module = take_text(bytes);
	return site;
}

struct async_chain chain_wire__read_chain(struct cursor *bytes)
{
	struct async_chain chain = { .depth = cursor__u16(bytes) };

	take_wait(bytes, &chain.wait);
	take_thread(bytes, &chain);
	take_request(bytes, &chain.request);
	bytes->failed |= chain.depth > CALL_DEPTH_LIMIT || chain.thread_depth > chain.depth;
	return chain;
}

struct async_step chain_wire__read_step(struct cursor *bytes)
{
	struct async_step step = { cursor__u32(bytes) };

	step.state = (int32_t)cursor__u32(bytes);
	return step;
}
