/* Unwinds this program's own stack, through its libc. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tests/unit/unit.h"
#include "user/stack/idle.h"
#include "user/stack/library.h"
#include "user/stack/machine_code.h"
#include "user/stack/symbol_table.h"
#include "user/stack/unwinder.h"

#define APART __attribute__((noinline, used))

static uint8_t stack_copy[256 << 10];
static struct stack_snapshot snapshot;
static struct process_memory self;
static struct symbols *symbols;
static struct unwinder *unwinder;
static volatile int calls;

static APART void take_snapshot(void)
{
	ucontext_t context;

	getcontext(&context);
	snapshot = (struct stack_snapshot){ clock__monotonic(), .bytes = stack_copy };
	for (int i = 0; i < REGISTER_COUNT; i++)
		memcpy(&snapshot.registers[i], (char *)&context + signal_frame__offset(i),
		       WORD_SIZE);
	snapshot.size = self.memory.read(&self.memory, snapshot.registers[REGISTER_SP], stack_copy,
					 sizeof(stack_copy));
}

static APART void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth > 1)
		descend(depth - 1);
	else
		take_snapshot();
	calls++;
}

static size_t count_named(const struct stack *stack, const char *name)
{
	size_t count = 0;

	/* The compiler may add a suffix, as in "descend.part.0". */
	for (size_t i = 0; i < stack->depth; i++)
		count += text__starts_with(stack->frames[i]->name, name);
	return count;
}

static bool is_cut(const struct stack *stack)
{
	return stack->frames[stack->depth - 1]->kind == FRAME_CUT;
}

static void assert_whole_with(const char *name, size_t count)
{
	const struct stack *stack = unwinder__walk(unwinder, &snapshot);

	assert_string_equal(stack->frames[0]->name, "take_snapshot");
	assert_int_equal(count_named(stack, name), count);
	assert_false(is_cut(stack));
	stack__unref(stack);
}

static void assert_cut(void)
{
	const struct stack *stack = unwinder__walk(unwinder, &snapshot);

	assert_true(is_cut(stack));
	stack__unref(stack);
}

static void a_deep_stack_is_whole(UNUSED void **state)
{
	descend(600);
	assert_whole_with("descend", 600);
}

static void a_stack_past_the_limit_is_marked(UNUSED void **state)
{
	descend(STACK_DEPTH_LIMIT + 1);
	assert_cut();
}

static void a_short_copy_is_marked(UNUSED void **state)
{
	descend(100);
	for (snapshot.size = 0; snapshot.size < 2048; snapshot.size += WORD_SIZE)
		assert_cut();
}

static void handle_signal(UNUSED int number)
{
	descend(2);
	calls++;
}

static void a_signal_frame_is_crossed(UNUSED void **state)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle_signal }, NULL);
	raise(SIGUSR1);
	assert_whole_with(__func__, 1);
}

static void *run_thread(UNUSED void *unused)
{
	descend(3);
	return NULL;
}

static void a_thread_has_a_root(UNUSED void **state)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_thread, NULL);
	pthread_join(thread, NULL);
	assert_whole_with("run_thread", 1);
}

static void an_exited_process_still_unwinds(UNUSED void **state)
{
	struct unwinder *own = unwinder;
	pid_t child = fork();

	if (!child)
		_exit(pause());
	descend(5);
	unwinder = unwinder__new(symbols, child, &self.memory, NULL, (struct unwind_options){ 0 });
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_whole_with("descend", 5);
	unwinder__free(unwinder);
	unwinder = own;
}

static void a_known_collection_is_marked(UNUSED void **state)
{
	const struct stack *stack;

	descend(1);
	snapshot.activity = ACTIVITY_GC;
	stack = unwinder__walk(unwinder, &snapshot);
	assert_int_equal(count_named(stack, "[GC]"), 1);
	stack__unref(stack);
}

static void a_damaged_stack_still_gives_its_leaf(UNUSED void **state)
{
	uint64_t seed = 1;

	descend(20);
	for (int round = 0; round < 2000; round++) {
		const struct stack *stack;

		memmove(stack_copy + unit__random(&seed) % 512 * WORD_SIZE,
			stack_copy + unit__random(&seed) % 512 * WORD_SIZE, WORD_SIZE);
		stack = unwinder__walk(unwinder, &snapshot);
		assert_string_equal(stack->frames[0]->name, "take_snapshot");
		stack__unref(stack);
	}
}

static const char *name_as_told(void *name, uint64_t address UNUSED)
{
	return *(const char **)name;
}

static void only_lasting_kernel_names_are_kept(UNUSED void **state)
{
	static const struct {
		uint64_t address;
		const char *kernel_says, *expected;
	} steps[] = {
		{ 0x1000, "schedule", "schedule" },
		{ 0x1000, NULL, "schedule" },
		{ 0x2000, NULL, "[unknown kernel]" },
		{ 0x2000, "bpf_prog_1_first", "bpf_prog_1_first" },
		{ 0x2000, "bpf_prog_2_second", "bpf_prog_2_second" },
	};
	const char *name;
	struct symbols *own = symbols__new(name_as_told, (void *)&name);

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		name = steps[i].kernel_says;
		assert_string_equal(symbols__kernel_frame(own, steps[i].address)->name,
				    steps[i].expected);
	}
	symbols__free(own);
}

static void assert_demangled(const char *symbol, const char *expected)
{
	char *name = symbol__demangle(symbol);

	assert_string_equal(name, expected);
	free(name);
}

static void names_are_demangled(UNUSED void **state)
{
	assert_demangled("_ZN3WKS7gc_heap15garbage_collectEi",
			 "WKS::gc_heap::garbage_collect(int)");
	assert_demangled("i", "i");
	assert_demangled("_Z9short", "_Z9short");
}

/* @names ends in NULL. One with a bracket is managed, and any other a library's. */
static bool is_idle(const char *thread_name, const char *const *names)
{
	const struct frame *frames[8] = { 0 };
	const struct stack *stack;
	size_t depth = 0;
	bool idle;

	for (; *names; names++)
		frames[depth++] = strchr(*names, '(') ? frame__intern(FRAME_MANAGED, *names, "")
						      : frame__intern(FRAME_NATIVE, *names, *names);
	stack = stack__intern(frames, depth);
	idle = stack__is_idle(stack, thread_name);
	stack__unref(stack);
	while (depth)
		frame__unref(frames[--depth]);
	return idle;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void waiting_for_work_is_idle_and_work_that_waits_is_not(UNUSED void **state)
{
	const char *worker = "System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart()";
	const char *wait = "System.Threading.Monitor.Wait(Object, Int32)";

	assert_true(is_idle(NULL, NAMES("libc.so.6", wait, worker)));
	assert_false(is_idle(".NET TP Worker", NAMES("libc.so.6", wait, "Shop.Pay()", worker)));
	assert_true(is_idle("app", NAMES("libc.so.6", "libcoreclr.so", "libc.so.6")));
	assert_true(is_idle(".NET Finalizer", NAMES("libc.so.6", "app", "libc.so.6")));
	assert_false(is_idle("rdk:main", NAMES("libc.so.6", "librdkafka.so", "libc.so.6")));
	assert_false(stack__is_idle(NULL, ".NET Finalizer"));
}

static int set_up(UNUSED void **state)
{
	process_memory__open(&self, getpid(), 0);
	symbols = symbols__new(NULL, NULL);
	unwinder =
		unwinder__new(symbols, getpid(), &self.memory, NULL, (struct unwind_options){ 0 });
	return 0;
}

static int tear_down(UNUSED void **state)
{
	unwinder__free(unwinder);
	symbols__free(symbols);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_deep_stack_is_whole),
		cmocka_unit_test(a_stack_past_the_limit_is_marked),
		cmocka_unit_test(a_short_copy_is_marked),
		cmocka_unit_test(a_signal_frame_is_crossed),
		cmocka_unit_test(a_thread_has_a_root),
		cmocka_unit_test(an_exited_process_still_unwinds),
		cmocka_unit_test(a_known_collection_is_marked),
		cmocka_unit_test(a_damaged_stack_still_gives_its_leaf),
		cmocka_unit_test(only_lasting_kernel_names_are_kept),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(waiting_for_work_is_idle_and_work_that_waits_is_not),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
