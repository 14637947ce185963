#include "user/model/plumbing.h"

#include <stdio.h>

#include "tests/unit/story.h"
#include "tests/unit/unit.h"

#define BUILDER "System.Runtime.CompilerServices.AsyncTaskMethodBuilder<Int32>."
#define BOX BUILDER "AsyncStateMachineBox<Order>.MoveNext()"
#define START BUILDER "Start<T>(T&)"
#define COMPLETES "System.Threading.Tasks.Task.RunContinuations(Object)"
#define QUEUES "System.Threading.ThreadPool.UnsafeQueueUserWorkItem(Object)"

struct reading {
	char view[512];
	char blamed[128];
};

static void read_stack(void *context, const struct event *event)
{
	const struct stack *view = stack__as_written(event->stack);
	struct reading *reading = context;
	FILE *out;

	if (!view)
		return;
	out = fmemopen(reading->view, sizeof(reading->view), "w");
	for (size_t i = 0; i < view->depth; i++)
		fprintf(out, "%s%s", i ? " < " : "", view->frames[i]->name);
	fclose(out);
	snprintf(reading->blamed, sizeof(reading->blamed), "%s",
		 stack__app_frame(event->stack)->name);
	stack__unref(view);
}

static void stacks_read_as_written(UNUSED void **state)
{
	static const struct {
		const char *whole, *view, *blamed;
	} cases[] = {
		/* The framework's continuation is not the app's for having been resumed by it. */
		{ "System.Json.Write(...) < " BOX " < " COMPLETES " < Shop.Price(...)",
		  "System.Json.Write(...) < [resumed]", "System.Json.Write(...)" },
		{ "System.Json.Write(...) < " COMPLETES " < Shop.Price(...)",
		  "System.Json.Write(...) < [resumed]", "System.Json.Write(...)" },
		/* Queueing a continuation is a cost of completing the task. */
		{ "futex < " QUEUES " < " COMPLETES " < Shop.Price(...)",
		  "futex < " QUEUES " < Shop.Price(...)", "Shop.Price(...)" },
		{ "Shop.Context.Post(Object) < " COMPLETES " < Shop.Price(...)",
		  "Shop.Context.Post(Object) < Shop.Price(...)", "Shop.Context.Post(Object)" },
		{ "malloc < " START " < " COMPLETES " < Shop.Price(...)",
		  "malloc < [async plumbing] < Shop.Price(...)", "Shop.Price(...)" },
		/* The call that starts a method is that method, but recursion stays. */
		{ "Shop.Get<Int32>(...) < " START " < Shop.Get<T>(T) < Shop.GetAll()",
		  "Shop.Get<Int32>(...) < Shop.GetAll()", "Shop.Get<Int32>(...)" },
		{ "Shop.Get(...) < " START " < Shop.Get(...)", "Shop.Get(...) < Shop.Get(...)",
		  "Shop.Get(...)" },
		{ "Shop.Get(...) < " START " < Shop.GetAll()", "Shop.Get(...) < Shop.GetAll()",
		  "Shop.Get(...)" },
		{ "Regex1_Scan(...) < System.Regex.IsMatch() < Shop.Check()",
		  "Regex1_Scan(...) < System.Regex.IsMatch() < Shop.Check()", "Shop.Check()" },
	};
	struct reading reading;
	struct story story;

	story__begin(&story, (struct event_sink){ read_stack, &reading }, SUBJECT_CPU);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		story__send(&story, story__event(&story, EVENT_SAMPLE), cases[i].whole);
		assert_string_equal(reading.view, cases[i].view);
		assert_string_equal(reading.blamed, cases[i].blamed);
	}
	story__end(&story);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(stacks_read_as_written) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
