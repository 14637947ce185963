#include "user/analyze/profile.h"

#include <ctype.h>

#include "tests/unit/unit.h"
#include "user/export/format.h"

static struct process *app;

/* One frame for each letter, leaf first. A digit is a method of the framework. */
static const struct stack *stack_of(const char *letters)
{
	const struct frame *frames[16];
	size_t depth = strlen(letters);
	const struct stack *stack;

	for (size_t i = 0; i < depth; i++)
		frames[i] = frame__intern(FRAME_MANAGED, (char[]){ letters[i], 0 },
					  isdigit(letters[i]) ? "System.Private.CoreLib" : "App");
	stack = stack__intern(frames, depth);
	for (size_t i = 0; i < depth; i++)
		frame__unref(frames[i]);
	return stack;
}

static void sample(struct profile *profile, const char *letters, struct sample_event fields)
{
	struct event event = event__make(EVENT_SAMPLE, 1, app);

	event.sample = fields;
	event.stack = stack_of(letters);
	profile__handle(profile, &event);
	stack__unref(event.stack);
}

static const char *written(const struct profile *profile, const char *format)
{
	static char text[4096];
	FILE *out = fmemopen(text, sizeof(text), "w");

	profile_format__named(format)->write(profile, out);
	fclose(out);
	return text;
}

static void recursion_counts_once_in_a_total(UNUSED void **state)
{
	struct profile *profile = profile__new((struct profile_options){ PROFILE_CPU });
	profile_methods methods;

	sample(profile, "rrrm", (struct sample_event){ true, 70 });
	sample(profile, "xrm", (struct sample_event){ true, 30 });
	methods = profile__methods(profile, NULL);
	assert_int_equal(methods.count, 3);
	assert_string_equal(methods.items[0].frame->name, "r");
	assert_int_equal(methods.items[0].self, 70);
	assert_int_equal(methods.items[0].total, 100);
	assert_int_equal(methods.items[2].self, 0);
	assert_int_equal(methods.items[2].total, 100);
	vec__free(&methods);
	profile__free(profile);
}

static void own_time_goes_up_to_the_next_method_of_the_app(UNUSED void **state)
{
	struct profile *profile = profile__new((struct profile_options){ PROFILE_CPU });

	sample(profile, "12a3m", (struct sample_event){ true, 50000 });
	sample(profile, "a3m", (struct sample_event){ true, 10000 });
	sample(profile, "3m", (struct sample_event){ true, 30000 });
	sample(profile, "4", (struct sample_event){ true, 10000 });
	assert_non_null(strstr(written(profile, "text"),
			       "             OWN             TOTAL  NEAREST APP METHOD\n"
			       "   60.0us  60.0%     60.0us  60.0%  a\n"
			       "   30.0us  30.0%     90.0us  90.0%  m\n"
			       "   10.0us  10.0%                    (no method of the app)\n"));
	profile__free(profile);
}

static void each_kind_takes_its_samples_and_idle_ones_are_owned_up_to(UNUSED void **state)
{
	static const struct {
		struct profile_options options;
		const char *folded;
		bool hides;
	} cases[] = {
		{ { PROFILE_CPU }, "a:b (7);m;c 1\n" },
		{ { PROFILE_OFF_CPU }, "a:b (7);m;w 20\n", true },
		{ { PROFILE_WALL }, "a:b (7);m;w 20\na:b (7);m;c 1\n", true },
		{ { PROFILE_OFF_CPU, .idle = true },
		  "a:b (7);[unknown: no stack] 300\na:b (7);m;w 20\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct profile *profile = profile__new(cases[i].options);

		sample(profile, "cm", (struct sample_event){ true, 1000 });
		sample(profile, "wm", (struct sample_event){ false, 20000 });
		sample(profile, "", (struct sample_event){ false, 300000, true });
		assert_string_equal(written(profile, "folded"), cases[i].folded);
		assert_int_equal(!!strstr(written(profile, "text"), "Hidden: 300us"),
				 cases[i].hides);
		profile__free(profile);
	}
}

static void past_its_limit_it_merges_and_says_so(UNUSED void **state)
{
	struct profile *profile = profile__new((struct profile_options){ .stack_limit = 12 });
	profile_rows rows;
	int64_t sum = 0;

	for (int caller = 'A'; caller <= 'Z'; caller++)
		sample(profile, (char[]){ 'x', (char)caller, 'm', 0 },
		       (struct sample_event){ true, 10 });
	rows = profile__rows(profile);
	assert_in_range(rows.count, 1, 12);
	vec_for_each(row, &rows)
		sum += row->weight;
	assert_int_equal(sum, 260);
	assert_non_null(strstr(written(profile, "text"), "Merged: "));
	vec__free(&rows);
	profile__free(profile);
}

static void extensions_choose_formats(UNUSED void **state)
{
	assert_string_equal(profile_format__for_path("CPU.HTML")->name, "html");
	assert_string_equal(profile_format__for_path("a/cpu.pb.gz")->name, "pprof");
	assert_null(profile_format__for_path("html"));
	assert_ptr_equal(event_format__find(NULL, "trace.json"), &perfetto_format);
	assert_ptr_equal(event_format__find("CSV", "trace.json"), &csv_format);
	assert_null(event_format__find(NULL, "cpu.speedscope.json"));
	assert_null(event_format__find("speedscope", "cpu.json"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once_in_a_total),
		cmocka_unit_test(own_time_goes_up_to_the_next_method_of_the_app),
		cmocka_unit_test(each_kind_takes_its_samples_and_idle_ones_are_owned_up_to),
		cmocka_unit_test(past_its_limit_it_merges_and_says_so),
		cmocka_unit_test(extensions_choose_formats),
	};
	int failed;

	app = process__new(1, 7, "a;b");
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	process__unref(app);
	return failed;
}
