#include "user/capture/page_samples.h"

struct page_samples page_samples__make(void)
{
	/* There are no more stacks than samples, which the kernel bounds. */
	return (struct page_samples){
		.changes.layout = { SIZE_MAX, .entry_size = sizeof(struct stack_change) }
	};
}

static struct unmanaged_event *change_of(struct page_samples *samples, const struct stack *stack)
{
	struct stack_change *change =
		tally__add(&samples->changes, (struct tally_key){ .stack = stack }, 0);

	return &change->bytes;
}

struct page_sample *page_samples__find(const struct page_samples *samples, uint64_t address)
{
	struct page_sample *page;

	HASH_FIND(hh, samples->pages, &address, sizeof(address), page);
	return page;
}

void page_samples__add(struct page_samples *samples, uint64_t address, int64_t bytes,
		       int64_t touched_at, const struct stack *stack)
{
	struct page_sample *page = page_samples__find(samples, address);

	if (page)
		page_samples__release(samples, page);
	page = xcalloc(1, sizeof(*page));
	*page = (struct page_sample){ address, bytes, touched_at, stack };
	HASH_ADD(hh, samples->pages, address, sizeof(page->address), page);
}

void page_samples__keep(struct page_samples *samples, struct page_sample *page)
{
	struct unmanaged_event *change = change_of(samples, page->stack);

	change->kept_bytes += page->bytes;
	change->samples++;
	page->is_kept = true;
}

void page_samples__release(struct page_samples *samples, struct page_sample *page)
{
	struct unmanaged_event *change = change_of(samples, page->stack);

	*(page->is_kept ? &change->released_bytes : &change->churn_bytes) += page->bytes;
	page_samples__drop(samples, page);
}

void page_samples__drop(struct page_samples *samples, struct page_sample *page)
{
	HASH_DEL(samples->pages, page);
	stack__unref(page->stack);
	free(page);
}

static int by_stack_then_age(const void *left, const void *right)
{
	const struct page_sample *a = *(struct page_sample *const *)left;
	const struct page_sample *b = *(struct page_sample *const *)right;

	return COMPARE((uintptr_t)a->stack, (uintptr_t)b->stack)
		       ?: COMPARE(a->touched_at, b->touched_at);
}

void page_samples__thin(struct page_samples *samples)
{
	VEC(struct page_sample *) kept = { 0 };

	for (struct page_sample *page = samples->pages; page; page = page->hh.next)
		if (page->is_kept)
			vec__push(&kept, page);
	vec__sort(&kept, by_stack_then_age);
	for (size_t i = 0; i + 1 < kept.count; i++) {
		struct page_sample **pair = &kept.items[i];
		int64_t bytes = pair[0]->bytes + pair[1]->bytes;
		size_t stays;

		if (pair[0]->stack != pair[1]->stack)
			continue;
		/* By weight, so that on average either's release still counts as its own bytes. */
		stays = drand48() * (double)bytes >= (double)pair[0]->bytes;
		pair[stays]->bytes = bytes;
		pair[!stays]->bytes = 0;
		i++;
	}
	vec__free(&kept);
}
