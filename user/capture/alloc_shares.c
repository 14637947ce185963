#include "user/capture/alloc_shares.h"

#include "base/clock.h"
#include "clr/heap/census.h"
#include "clr/runtime.h"

#define OVERDUE_BYTES (1 << 20)
#define EIGHTHS_KEPT 7 /* of the earlier censuses, with each new one */
#define TYPE_LIMIT 1024
#define LIFETIME_NS (60 * NS_PER_SEC)
#define TYPE_NAME_SIZE 1540

struct account {
	const struct clr_type *type;
	char *name;
	const struct stack *stack; /* of its last sample that had one */
	struct census census;	   /* those that ended in a tick of this type */
	int64_t unsent_bytes;
	bool was_sampled; /* in this second */
};

struct alloc_shares {
	struct target *target;
	struct clr_types types;
	struct set accounts;
	VEC(struct account *) all;
	const struct census *latest;
	int64_t made_at;
};

struct alloc_shares *alloc_shares__new(struct target *target)
{
	struct alloc_shares *shares;
	struct clr_problem problem;

	if (!target->clr || clr_runtime__open(target->clr, CLR_HEAP))
		return NULL;
	shares = xcalloc(1, sizeof(*shares));
	shares->target = target;
	shares->made_at = clock__monotonic();
	if (clr_types__open(&shares->types, &target->clr->modules, &problem) == 0)
		return shares;
	alloc_shares__free(shares);
	return NULL;
}

void alloc_shares__free(struct alloc_shares *shares)
{
	if (!shares)
		return;
	vec_for_each(account, &shares->all) {
		stack__unref((*account)->stack);
		vec__free(&(*account)->census.rows);
		free((*account)->name);
		free(*account);
	}
	vec__free(&shares->all);
	set__free(&shares->accounts);
	clr_types__close(&shares->types);
	free(shares);
}

/* A tick names a nested type without what encloses it. */
static const char *as_in_a_tick(const char *name)
{
	const char *plus = memrchr(name, '+', strcspn(name, "["));

	return plus ? plus + 1 : name;
}

static struct account *account_of(struct alloc_shares *shares, const struct clr_type *type)
{
	char name[TYPE_NAME_SIZE];
	struct strbuf text = strbuf__over(name, sizeof(name));
	struct account *account;

	set_for_each_match(account, &shares->accounts, set__hash_word(type->address))
		if (account->type == type)
			return account;
	/* Named now, since the process may be gone by the time its bytes are sent. */
	method_table__add_name(shares->types.modules, type->address, &text);
	account = xcalloc(1, sizeof(*account));
	*account = (struct account){ type, xstrdup(as_in_a_tick(name)) };
	set__add(&shares->accounts, set__hash_word(type->address), account);
	vec__push(&shares->all, account);
	return account;
}

void alloc_shares__take_census(struct alloc_shares *shares, const struct wire_alloc_span *span)
{
	const struct clr_type *type = clr_types__get(&shares->types, span->type_id);
	struct cursor pages = cursor__over(span->pages, sizeof(span->pages));
	struct cursor copy = cursor__slice(&pages, span->offset, span->size);
	struct census census = { 0 };
	struct account *account;

	if (!type || copy.failed || !census__add_objects(&census, &shares->types, copy)) {
		vec__free(&census.rows);
		return;
	}
	census__add(&census, type, span->object_bytes);
	account = account_of(shares, type);
	/* One census is a rough cut of a rhythm, and may have to stand for long if the ring is
	 * busy. */
	vec_for_each(row, &account->census.rows)
		if (row->bytes / 8)
			census__add(&census, row->type, row->bytes / 8 * EIGHTHS_KEPT);
	vec__free(&account->census.rows);
	account->census = census;
	shares->latest = &account->census;
}

/* NULL if no census has come upon that type. */
static const struct census *census_for(const struct alloc_shares *shares,
				       const struct account *account)
{
	if (account->census.bytes)
		return &account->census;
	for (size_t i = 0; shares->latest && i < shares->latest->rows.count; i++)
		if (shares->latest->rows.items[i].type == account->type)
			return shares->latest;
	return NULL;
}

void alloc_shares__correct(struct alloc_shares *shares, uint64_t type_id, struct event *sample)
{
	const struct clr_type *type = clr_types__get(&shares->types, type_id);
	struct account *own = type ? account_of(shares, type) : NULL;
	const struct census *census = own ? census_for(shares, own) : NULL;
	int64_t left = sample->alloc.bytes;

	if (!own)
		return;
	if (strcmp(own->name, sample->alloc.type) != 0) {
		free(own->name);
		own->name = xstrdup(sample->alloc.type);
	}
	if (sample->stack) {
		stack__unref(own->stack);
		own->stack = stack__ref(sample->stack);
	}
	if (!census)
		return;
	vec_for_each(row, &census->rows) {
		int64_t part =
			(int64_t)((__int128)sample->alloc.bytes * row->bytes / census->bytes);

		account_of(shares, row->type)->unsent_bytes += part;
		left -= part;
	}
	sample->alloc.bytes = own->unsent_bytes + left;
	sample->alloc.corrected = true;
	own->unsent_bytes = 0;
	own->was_sampled = true;
}

static void send_unsent(const struct alloc_shares *shares, struct account *account)
{
	struct event event = target__event(shares->target, EVENT_ALLOC, clock__monotonic());

	if (!account->unsent_bytes)
		return;
	event.stack = account->stack ? stack__ref(account->stack) : NULL;
	event.alloc = (struct alloc_event){
		.type = account->name,
		.heap = ALLOC_SMALL,
		.bytes = account->unsent_bytes,
		.object_bytes = UNKNOWN,
		.corrected = true,
	};
	account->unsent_bytes = 0;
	target__send(shares->target, &event);
}

void alloc_shares__send_overdue(struct alloc_shares *shares)
{
	vec_for_each(account, &shares->all) {
		if (!(*account)->was_sampled && (*account)->unsent_bytes >= OVERDUE_BYTES)
			send_unsent(shares, *account);
		(*account)->was_sampled = false;
	}
}

void alloc_shares__send_all(struct alloc_shares *shares)
{
	vec_for_each(account, &shares->all)
		send_unsent(shares, *account);
}

bool alloc_shares__is_worn(const struct alloc_shares *shares)
{
	return shares->types.known.count > TYPE_LIMIT ||
	       clock__monotonic() - shares->made_at > LIFETIME_NS;
}
