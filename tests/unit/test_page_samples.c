#include "tests/unit/unit.h"
#include "user/capture/page_samples.h"

#define PAGE 4096

static const struct stack *stack_of(const char *method)
{
	const struct frame *frame = frame__intern(FRAME_MANAGED, method, "Shop");
	const struct stack *stack = stack__intern(&frame, 1);

	frame__unref(frame);
	return stack;
}

static struct unmanaged_event change_of(const struct page_samples *samples, const char *method)
{
	tally_for_each(struct stack_change, change, &samples->changes)
		if (!strcmp(change->entry.key.stack->frames[0]->name, method))
			return change->bytes;
	return (struct unmanaged_event){ 0 };
}

static void keep(struct page_samples *samples, uint64_t address, int64_t bytes, const char *method)
{
	page_samples__add(samples, address, bytes, (int64_t)address, stack_of(method));
	page_samples__keep(samples, page_samples__find(samples, address));
}

static void a_new_page_at_an_address_ends_the_old_one(void **state UNUSED)
{
	struct page_samples samples = page_samples__make();

	keep(&samples, PAGE, 100, "Kept");
	page_samples__add(&samples, PAGE, 20, 0, stack_of("Brief"));
	page_samples__release(&samples, page_samples__find(&samples, PAGE));

	assert_null(samples.pages);
	assert_int_equal(change_of(&samples, "Kept").kept_bytes, 100);
	assert_int_equal(change_of(&samples, "Kept").released_bytes, 100);
	assert_int_equal(change_of(&samples, "Brief").kept_bytes, 0);
	assert_int_equal(change_of(&samples, "Brief").churn_bytes, 20);
	tally__free(&samples.changes);
}

static void thinning_keeps_the_sum_of_each_stack(void **state UNUSED)
{
	static const char *const methods[] = { "A", "B", "C" };
	struct page_samples samples = page_samples__make();
	size_t left = 0;

	for (int64_t i = 1; i <= 33; i++)
		keep(&samples, i * PAGE, i, methods[i % 3]);
	page_samples__thin(&samples);
	while (samples.pages) {
		left += samples.pages->bytes > 0;
		page_samples__release(&samples, samples.pages);
	}

	assert_int_equal(left, 3 * 6);
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		assert_int_equal(change_of(&samples, methods[i]).released_bytes,
				 change_of(&samples, methods[i]).kept_bytes);
	tally__free(&samples.changes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_page_at_an_address_ends_the_old_one),
		cmocka_unit_test(thinning_keeps_the_sum_of_each_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
