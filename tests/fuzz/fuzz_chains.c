/* What a worker that reads chains can answer, once a hostile heap has had its way with it. */
#include "tests/fuzz/fuzz.h"
#include "user/analyze/chain_looks.h"
#include "user/analyze/profile.h"
#include "user/cmd/chain_text.h"
#include "user/heap/chain_events.h"
#include "user/heap/chain_wire.h"
#include "user/proc/socket_table.h"

void fuzz__seeds(void)
{
	struct async_site method = { .name = "Shop.Orders.Get", .module = "Shop" };
	struct async_site relay = { .name = "Task.WhenAll" }, code = { .code = 0x1000 };
	struct async_site *sites[] = { &method, &relay, &code };
	struct async_step steps[] = { { 0, 1 }, { 1, 0 }, { 2, STATE_RUNNING } };
	struct async_chain chain = {
		.depth = ARRAY_SIZE(steps),
		.wait = { WAITS_FOR_FREE_CONNECTION, "name", -1, 80, "::1" },
		.thread = { .own_tid = 7 },
		.thread_depth = 2,
		.request = { true, true, "GET", "HTTP/2", "/orders/{id}", "/orders/1", 5 },
	};
	const struct async_reader reader = { .sites = { sites, ARRAY_SIZE(sites) } };
	const struct async_chains chains = {
		{ &chain, 1 }, { steps, ARRAY_SIZE(steps) }, 1, "why"
	};
	size_t size, sent = 0;
	char *bytes;
	FILE *out = open_memstream(&bytes, &size);

	chain_wire__write(out, &reader, &chains, 1000, &sent);
	fclose(out);
	fuzz__add_seed(bytes, size);
	free(bytes);
	fuzz__add_text_seed("   1: 0100007F:9C40 0100007F:1F90 01 00000000:00000010 00:00000000 "
			    "00000000     0        0 4242 1");
}

static const struct frame *name_code(void *context UNUSED, uint64_t address)
{
	return address % 2 ? NULL : frame__intern(FRAME_MANAGED, "System.Net.Send", "System.Net");
}

static const struct stack *unwind(void *context UNUSED, const struct call_thread *thread,
				  int64_t *tid)
{
	const struct frame *frame = frame__intern(FRAME_MANAGED, "Shop.Orders.Get(...)", "Shop");
	const struct stack *stack = thread->own_tid % 2 ? stack__intern(&frame, 1) : NULL;

	*tid = stack ? 1 : UNKNOWN;
	frame__unref(frame);
	return stack;
}

struct views {
	struct chain_look look;
	uint32_t subject;
	struct profile *profile;
};

static void show(void *context, const struct event *event)
{
	struct views *views = context;

	profile__handle(views->profile, event);
	if (chain_look__add(&views->look, views->subject, event))
		chain_text__print(stdout, &views->look, &(struct chain_printout){ 5, true });
}

static void deliver(const struct look_kind *kind, struct cursor answer)
{
	struct process *process = process__new(1, 0, "shop");
	struct views views = {
		.subject = kind->subject == SUBJECT_AWAITS ? SUBJECT_AWAITS : SUBJECT_REQUESTS,
		.profile = profile__new((struct profile_options){ PROFILE_REQUESTS })
	};
	struct look_delivery delivery = {
		0, { name_code, unwind }, { show, &views }, { .process = process }
	};

	/* The second time it has the sites of the first. */
	if (kind->deliver(&delivery, answer))
		kind->deliver(&delivery, answer);
	chain_receiver__end(&delivery);
	chain_look__free(&views.look);
	profile__free(views.profile);
	process__unref(process);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *line = fuzz__string(data, size);
	struct socket_row row;

	for (int id = 0; id < LOOK_KIND_COUNT; id++)
		deliver(&look_kinds[id], cursor__over(data, size));
	socket_row__parse(&row, line);
	free(line);
	return 0;
}
