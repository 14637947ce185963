/* Memory that grows and things that pile up, from made-up events and a made-up heap. */
#include "user/analyze/triage.h"

#include "tests/unit/expect.h"
#include "tests/unit/story.h"
#include "tests/unit/unit.h"
#include "user/analyze/ending.h"

#define MIB (1LL << 20)
#define GUILTY "Shop.Cart.Open()"
#define INNOCENT "Shop.Page.Render()"
#define CACHE "static Cart.Cache"
#define FINALIZER "futex < Shop.Bus.Flush() < Shop.Session.Finalize()"

/* A process, which answers when triage asks for a look as a live one would. */
struct world {
	struct source source;
	struct story story;
	struct counters_event *now;
	int64_t second;
	uint32_t asked, ever_asked;
	bool is_look_due;
	int looks;

	const char *root;
	int64_t held_bytes, pinned_free_bytes;
};

static struct world world;
static struct verdict verdict;

static void focus(struct source *source UNUSED, const struct process *process UNUSED,
		  struct interest extra)
{
	world.is_look_due = extra.subjects & SUBJECT_HEAP;
	world.asked = extra.subjects;
	world.ever_asked |= extra.subjects;
}

static void send_look(void)
{
	struct event root = story__event(&world.story, EVENT_HEAP_NODE);
	struct event pin = story__event(&world.story, EVENT_HEAP_PIN);
	struct event heap = story__event(&world.story, EVENT_HEAP);

	root.heap_node = (struct heap_node_event){ 1, 0, .label = world.root, .count = 1,
						   .retained_bytes = world.held_bytes };
	story__send(&world.story, root, NULL);
	pin.heap_pin = (struct heap_pin_event){ "System.Byte[]", OLDEST_GENERATION, 900, MIB,
						world.pinned_free_bytes };
	story__send(&world.story, pin, NULL);
	heap.heap.bytes = world.held_bytes + MIB;
	heap.heap.duration_ns = NS_PER_SEC / 10;
	story__send(&world.story, heap, NULL);
	world.looks++;
}

static void watch(void (*scene)(void), int seconds, bool follows_up)
{
	static const struct source_ops ops = { .focus = focus };
	struct triage *triage = triage__new(NULL);

	world = (struct world){ { &ops }, .now = &world.story.second.counters, .root = CACHE };
	story__begin(&world.story, triage__sink(triage), triage__interest().subjects);
	for (; world.second < seconds; world.second++) {
		scene();
		story__tick(&world.story);
		if (follows_up)
			triage__follow_up(triage, &world.source);
		if (!world.is_look_due)
			continue;
		send_look();
		triage__follow_up(triage, &world.source);
	}
	verdict__free(&verdict);
	triage__conclude(triage, &verdict);
	triage__free(triage);
	story__end(&world.story);
}

static const struct finding *found(enum finding_kind kind, const char *words)
{
	const struct finding *only = expect__only_finding(&verdict, kind, words);

	if (strstr(only->summary, INNOCENT))
		fail_msg("the innocent is blamed: %s", only->summary);
	return only;
}

static const struct finding *expect(void (*scene)(void), enum finding_kind kind, const char *words)
{
	watch(scene, 10, true);
	return found(kind, words);
}

static void expect_health(void (*scene)(void), int seconds)
{
	watch(scene, seconds, true);
	expect__no_finding(&verdict);
}

static void allocate(int64_t held_bytes, int64_t garbage_bytes)
{
	struct event alloc = story__event(&world.story, EVENT_ALLOC);

	world.held_bytes = held_bytes;
	world.now->heap_bytes = MIB + held_bytes + garbage_bytes;
	alloc.alloc = (struct alloc_event){ "System.String", ALLOC_SMALL, 100 * MIB };
	story__send(&world.story, alloc, INNOCENT);
}

static void collect(int64_t generation)
{
	struct event gc = story__event(&world.story, EVENT_GC);

	gc.gc.generation = generation;
	gc.gc.heap_after_bytes = world.now->heap_bytes;
	world.now->gc_count[generation] = 1;
	story__send(&world.story, gc, NULL);
}

static void leaking_without_a_gc(void)
{
	allocate(world.second * 8 * MIB, world.second * 20 * MIB);
}

static void leaking(void)
{
	allocate(world.second * 8 * MIB, 0);
	collect(0);
}

static void leaking_slowly(void)
{
	allocate(world.second * MIB / 5, 0);
	if (world.second % 4 == 0)
		collect(0);
}

static void growth_is_blamed_on_its_holder(void **state UNUSED)
{
	assert_null(expect(leaking, FINDING_MEMORY_PRESSURE, "most is held by " CACHE)->stack);
	assert_int_equal(world.looks, 3);
	expect(leaking_without_a_gc, FINDING_MEMORY_PRESSURE, "48.0MiB in 6.00s; most is held by");
	expect_health(leaking_slowly, 10);
	watch(leaking_slowly, 60, true);
	found(FINDING_MEMORY_PRESSURE, CACHE);
}

static void without_looks_nobody_is_blamed(void **state UNUSED)
{
	watch(leaking, 10, false);
	assert_null(found(FINDING_MEMORY_PRESSURE, "what holds it, is not known")->stack);
	assert_non_null(strstr(verdict.findings.items->advice, "clrbpf heap"));
	watch(leaking_without_a_gc, 10, false);
	assert_int_equal(verdict.findings.count, 0);
	assert_int_equal(verdict.notes.count, 1);
	assert_non_null(strstr(verdict.notes.items[0], "may be garbage"));
}

static void making_garbage(void)
{
	allocate(MIB, world.second * 20 * MIB);
}

static void turning_over(void)
{
	allocate(100 * MIB, world.second * 8 * MIB);
	collect(1);
}

static void warming_up(void)
{
	allocate(MIN(world.second, 4) * 20 * MIB, 0);
	collect(0);
}

static void batching(void)
{
	allocate(world.second % 9 * 8 * MIB, 0);
	collect(2);
}

static void serving(void)
{
	allocate(20 * MIB, 0);
	collect(0);
	world.now->open_files = 200 + world.second % 2 * 20;
	world.now->timers = world.second % 3 * 100;
}

static void leaking_hugely(void)
{
	allocate(8000 * MIB + world.second * 8 * MIB, 0);
	collect(0);
}

static void what_does_not_stay_is_healthy(void **state UNUSED)
{
	expect_health(making_garbage, 10);
	expect_health(turning_over, 10);
	assert_int_equal(world.looks, 2);
	expect_health(warming_up, 10);
	expect_health(batching, 10);
}

static void costly_evidence_waits_for_a_sign(void **state UNUSED)
{
	expect_health(serving, 60);
	assert_int_equal(world.ever_asked & (SUBJECT_HEAP | SUBJECT_RESOURCES), 0);
	expect(leaking_hugely, FINDING_MEMORY_PRESSURE, "is not known");
	assert_int_equal(world.looks, 0);
}

static void at_the_hard_limit(void)
{
	world.now->heap_limit_bytes = 256 * MIB;
	world.now->gc_pause_ns = NS_PER_SEC / 2;
	allocate(235 * MIB, 0);
	collect(2);
}

static void nearing_the_hard_limit(void)
{
	world.now->heap_limit_bytes = 257 * MIB;
	leaking();
}

static void asking_for_too_much(void)
{
	struct event thrown = story__event(&world.story, EVENT_EXCEPTION);

	allocate(20 * MIB, 0);
	thrown.exception.type = OUT_OF_MEMORY_EXCEPTION;
	story__send(&world.story, thrown, GUILTY);
}

static void pinned(void)
{
	allocate(2 * MIB, 0);
	world.now->heap_free_bytes = world.pinned_free_bytes = 90 * MIB;
}

static void a_heap_without_room_is_explained(void **state UNUSED)
{
	const struct finding *full = expect(at_the_hard_limit, FINDING_MEMORY_PRESSURE,
					    "hard limit of 256MiB; 235MiB is held by " CACHE);

	assert_int_equal(full->symptoms.items->kind, FINDING_GC_PRESSURE);
	assert_int_equal(world.looks, 1);
	full = expect(nearing_the_hard_limit, FINDING_MEMORY_PRESSURE, "leaves 25.0s until");
	assert_int_equal(full->severity, SEVERITY_CRITICAL);
	full = expect(asking_for_too_much, FINDING_MEMORY_PRESSURE, "thrown in " GUILTY);
	assert_null(strstr(full->summary, CACHE));
	expect(pinned, FINDING_MEMORY_PRESSURE, "90.0MiB is free in front of 900 pinned objects");
}

static void finalize(int64_t switches, const char *stack, int64_t queue)
{
	struct event thread = story__event(&world.story, EVENT_THREAD);

	thread.tid = 7;
	thread.thread =
		(struct thread_event){ ".NET Finalizer", THREAD_SLEEPING, .switches = switches };
	story__send(&world.story, thread, stack);
	world.now->finalizer_queue = queue;
}

static void finalizer_stuck(void)
{
	world.root = "finalizer queue";
	leaking();
	finalize(1, FINALIZER, world.second * 500);
}

static void finalizer_slow(void)
{
	finalize(world.second, FINALIZER, 5000 - world.second * 10);
}

static void finalizer_catching_up(void)
{
	finalize(world.second, FINALIZER, 5000 - world.second * 400);
}

static void finalizer_now_and_then(void)
{
	finalize(world.second, world.second % 3 ? FINALIZER : "futex", 5000);
}

static void finalizer_unseen(void)
{
	world.now->finalizer_queue = world.second * 500;
}

static void a_finalizer_that_holds_up_the_rest_is_named(void **state UNUSED)
{
	const struct finding *stuck = expect(
		finalizer_stuck, FINDING_FINALIZER_BLOCKED,
		"stuck for 9.00s or more, in Shop.Bus.Flush(), under Shop.Session.Finalize()");

	assert_int_equal(stuck->symptoms.items->kind, FINDING_MEMORY_PRESSURE);
	expect(finalizer_slow, FINDING_FINALIZER_BLOCKED, "busy without a break");
	expect(finalizer_unseen, FINDING_FINALIZER_BLOCKED, "is not known");
	expect_health(finalizer_catching_up, 10);
	expect_health(finalizer_now_and_then, 10);
}

static void make(enum resource_kind kind, const char *name, int64_t kept, int64_t released,
		 const char *stack)
{
	struct event event = story__event(&world.story, EVENT_RESOURCE);

	event.resource = (struct resource_event){ kind, name, kept, released };
	if (world.asked & (kind >= RESOURCE_ASSEMBLY ? SUBJECT_ASSEMBLIES : SUBJECT_RESOURCES))
		story__send(&world.story, event, stack);
}

static void leaking_sockets(void)
{
	world.now->open_files = 100 + world.second * 40;
	world.now->open_files_limit = 1020;
	make(RESOURCE_SOCKET, NULL, 40, 0, "socket < " GUILTY);
	make(RESOURCE_FILE, NULL, 100, world.second > 3 ? 100 : 0, "open < " INNOCENT);
}

static void gaining_clients(void)
{
	world.now->open_files = 100 + world.second * 40;
	world.now->open_files_limit = 1 << 20;
	make(RESOURCE_ACCEPTED_SOCKET, NULL, 40, 0, "accept < System.Net.Sockets.Socket.Accept()");
}

static void connecting_from_the_pool(void)
{
	world.now->open_files = 100 + world.second * 4;
	make(RESOURCE_SOCKET, NULL, 4, 0, "socket < System.Net.Sockets.SocketPal.CreateSocket()");
}

static void out_of_threads(void)
{
	struct event one = story__event(&world.story, EVENT_EXCEPTION);
	struct event all = story__event(&world.story, EVENT_THROWS);

	world.now->threads = world.now->thread_limit = 40;
	one.exception.type = OUT_OF_MEMORY_EXCEPTION;
	story__send(&world.story, one, GUILTY); /* Thread.Start is inlined */
	all.throws = (struct throws_event){ OUT_OF_MEMORY_EXCEPTION, NULL, 1 };
	story__send(&world.story, all, NULL);
}

static void emitting(void)
{
	world.now->assemblies = 30 + world.second * 5;
	world.now->shared_code_bytes = world.second * 3 * MIB;
	make(RESOURCE_DYNAMIC_ASSEMBLY, "Generated", 5, UNKNOWN, "libcoreclr.so+0x1 < " GUILTY);
}

static void reloading(void)
{
	world.now->assemblies = 30 + world.second * 5;
	make(RESOURCE_COLLECTIBLE_ASSEMBLY, "PlugIn", 5, UNKNOWN, GUILTY);
}

static void reloading_through_full_gcs(void)
{
	reloading();
	world.now->gc_count[2] = world.second % 4 == 0;
}

static void starting_slowly(void)
{
	world.now->assemblies = 30 + world.second * 10;
	world.now->open_files = 40 + world.now->assemblies * 2;
	for (int i = 0; i < 10; i++)
		make(RESOURCE_ASSEMBLY, units__count(world.second * 10 + i).text, 1, UNKNOWN,
		     "Shop.Program.Main()");
}

static void leaking_threads_slowly(void)
{
	world.now->threads = 20 + world.second / 2;
}

static void leaking_timers_late(void)
{
	world.now->timers = MAX(world.second - 40, 0) * 50;
}

static void what_piles_up_comes_with_its_limit_and_its_maker(void **state UNUSED)
{
	expect(leaking_sockets, FINDING_RESOURCE_LEAK,
	       "sockets pile up: 360 more in 9.00s, now 460 descriptors of at most 1,020, which "
	       "leaves 14.0s; most of the new ones were made by " GUILTY);
	watch(leaking_sockets, 10, false);
	found(FINDING_RESOURCE_LEAK, "who makes them is not known");
	assert_null(expect(connecting_from_the_pool, FINDING_RESOURCE_LEAK, "is not known")->stack);
	expect(out_of_threads, FINDING_RESOURCE_LEAK, GUILTY "; it has 40 threads of at most 40");
	expect_health(reloading, 10);
	expect(reloading_through_full_gcs, FINDING_RESOURCE_LEAK, "assemblies pile up");
	expect(emitting, FINDING_RESOURCE_LEAK,
	       "now 75; most of the new ones were made by " GUILTY);
	watch(leaking_threads_slowly, 60, true);
	found(FINDING_RESOURCE_LEAK, "threads pile up: 29 more");
	watch(leaking_timers_late, 60, true);
	found(FINDING_RESOURCE_LEAK, "timers pile up");
	expect_health(gaining_clients, 10);
	expect_health(starting_slowly, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(growth_is_blamed_on_its_holder),
		cmocka_unit_test(without_looks_nobody_is_blamed),
		cmocka_unit_test(what_does_not_stay_is_healthy),
		cmocka_unit_test(costly_evidence_waits_for_a_sign),
		cmocka_unit_test(a_heap_without_room_is_explained),
		cmocka_unit_test(a_finalizer_that_holds_up_the_rest_is_named),
		cmocka_unit_test(what_piles_up_comes_with_its_limit_and_its_maker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
