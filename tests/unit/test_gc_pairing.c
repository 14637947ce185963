/* A model of the runtime raises records, some of which are lost, and knows the right answers. */
#include "base/vec.h"
#include "tests/unit/unit.h"
#include "user/capture/gc_pairing.h"

#define APP_THREAD 10
#define BACKGROUND_THREAD 20
#define GC_LIMIT 400
#define STEP_NS 1000

struct truth {
	int64_t generation, kind, pause_ns;
	int times_sent;
};

struct model {
	struct gc_pairing *pairing;
	uint64_t seed, now;
	unsigned int loss_percent, dropped, heaps;
	bool is_server;
	uint32_t last_index, runtime_count;
	struct truth truths[GC_LIMIT];
	int64_t paused_ns;
	VEC(struct event *) sent;
};

static void keep(void *context, const struct event *event)
{
	vec__push(&((struct model *)context)->sent, event__clone(event));
}

static void raise_record(struct model *model, struct wire_header *header, enum record_type type,
			 uint32_t tid)
{
	*header = (struct wire_header){ .time = model->now += STEP_NS, .tid = tid, .type = type };
	header->dropped = model->dropped;
	if (unit__random(&model->seed) % 100 < model->loss_percent)
		model->dropped++;
	else
		gc_pairing__feed(model->pairing, header, NULL);
}

/* Every size is a multiple of the index, so that a record paired with the wrong GC shows. */
static void raise_histories(struct model *model, uint32_t index, uint32_t tid)
{
	struct wire_gc_global_history global = {
		.heaps = model->heaps,
		.generation = model->truths[index].generation,
		.mechanisms = model->truths[index].kind == GC_BACKGROUND,
	};
	struct wire_gc_heap_history heap = { .generations[0].size_before = index * 1000ULL };

	raise_record(model, &global.header, RECORD_GC_GLOBAL_HISTORY, tid);
	for (unsigned int i = 0; i < model->heaps; i++)
		raise_record(model, &heap.header, RECORD_GC_HEAP_HISTORY, tid);
}

/* Returns when it ended. */
static uint64_t raise_end(struct model *model, uint32_t index, uint32_t tid)
{
	struct wire_gc_end end = { .index = index, .generation = model->truths[index].generation };
	struct wire_gc_stats stats = { .size[2] = index * 10ULL };

	raise_record(model, &end.header, RECORD_GC_END, tid);
	raise_record(model, &stats.header, RECORD_GC_STATS, tid);
	return end.header.time;
}

static uint64_t start_of(const struct wire_gc_pause *pause)
{
	return pause->suspension.began - pause->suspension.lead_ns;
}

static struct wire_gc_pause suspend(struct model *model, uint32_t reason, uint32_t tid)
{
	uint64_t began = model->now += STEP_NS * (1 + unit__random(&model->seed) % 50);
	uint64_t lead_ns = model->is_server ? STEP_NS / 2 : 0;

	model->now += STEP_NS;
	return (struct wire_gc_pause){
		.suspension = { .began = began + lead_ns,
				.stopped = model->now,
				.lead_ns = lead_ns,
				.tid = tid,
				.reason = reason,
				.gc_count = model->runtime_count },
	};
}

static int64_t restart(struct model *model, struct wire_gc_pause *pause)
{
	int64_t length;

	raise_record(model, &pause->header, RECORD_GC_PAUSE, pause->suspension.tid);
	length = (int64_t)(model->now - start_of(pause));
	model->paused_ns += length;
	return length;
}

static uint32_t begin(struct model *model, int64_t generation, enum gc_kind kind)
{
	model->truths[++model->last_index] = (struct truth){ generation, kind };
	return model->last_index;
}

static void collect(struct model *model, int64_t generation, enum gc_kind kind)
{
	struct wire_gc_pause pause = suspend(model, SUSPEND_FOR_GC, APP_THREAD);
	uint32_t index = begin(model, generation, kind);

	raise_histories(model, index, APP_THREAD);
	raise_end(model, index, APP_THREAD);
	model->truths[index].pause_ns = restart(model, &pause);
	if (kind == GC_BLOCKING)
		model->runtime_count = index;
}

static void maybe_collect_inside(struct model *model)
{
	while (unit__random(&model->seed) % 3 == 0 && model->last_index < GC_LIMIT - 2)
		collect(model, (int64_t)(unit__random(&model->seed) % 2), GC_FOREGROUND);
}

static void collect_in_background(struct model *model)
{
	struct wire_gc_pause pause = suspend(model, SUSPEND_FOR_GC, APP_THREAD);
	uint32_t index = begin(model, 2, GC_BACKGROUND);
	int64_t shared_ns = 0;

	if (unit__random(&model->seed) % 2) {
		uint32_t young = begin(model, 1, GC_BLOCKING);

		raise_histories(model, young, APP_THREAD);
		shared_ns = (int64_t)(raise_end(model, young, APP_THREAD) - start_of(&pause));
		model->truths[young].pause_ns = shared_ns;
	}
	model->truths[index].pause_ns = restart(model, &pause) - shared_ns;
	model->runtime_count = index;

	maybe_collect_inside(model);
	pause = suspend(model, SUSPEND_FOR_GC_PREP, BACKGROUND_THREAD);
	model->truths[index].pause_ns += restart(model, &pause);
	maybe_collect_inside(model);

	if (!model->is_server)
		raise_histories(model, index, BACKGROUND_THREAD);
	raise_end(model, index, BACKGROUND_THREAD);
	if (model->is_server)
		raise_histories(model, index, BACKGROUND_THREAD);
}

static void run(struct model *model)
{
	struct process *process = process__new(1, 100, "app");

	model->heaps = model->is_server ? 3 : 1;
	model->pairing = gc_pairing__new(process, 0, (struct event_sink){ keep, model });
	collect(model, 0, GC_BLOCKING);
	while (model->last_index < GC_LIMIT - 20) {
		if (unit__random(&model->seed) % 4 == 0)
			collect_in_background(model);
		else
			collect(model, (int64_t)(unit__random(&model->seed) % 3), GC_BLOCKING);
	}
	gc_pairing__finish(model->pairing);
	gc_pairing__free(model->pairing);
	process__unref(process);
}

static void free_model(struct model *model)
{
	vec_for_each(event, &model->sent)
		event__free(*event);
	vec__free(&model->sent);
}

static void without_loss_every_collection_is_exact(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct model model = { .seed = seed, .is_server = seed % 2 };
		int64_t paused_ns = 0;

		run(&model);
		assert_int_equal(model.sent.count, model.last_index);
		vec_for_each(event, &model.sent) {
			const struct gc_event *gc = &(*event)->gc;
			struct truth *truth = &model.truths[gc->index];
			struct time_span pauses[2];

			assert_int_equal(truth->times_sent++, 0);
			assert_int_equal(gc->generation, truth->generation);
			assert_int_equal(gc->kind, truth->kind);
			assert_int_equal(gc->pause_ns, truth->pause_ns);
			assert_int_equal(gc->heap_before_bytes, gc->index * 1000 * model.heaps);
			assert_int_equal(gc->heap_after_bytes, gc->index * 10);
			assert_int_equal(gc_event__pauses(*event, pauses),
					 1 + (gc->kind == GC_BACKGROUND));
			paused_ns += gc->pause_ns;
		}
		assert_int_equal(paused_ns, model.paused_ns);
		free_model(&model);
	}
}

static void under_loss_nothing_is_invented_or_sent_twice(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= 100; seed++) {
		struct model model = { .seed = seed,
				       .is_server = seed % 2,
				       .loss_percent = 1 + seed % 30 };
		int64_t paused_ns = 0, last_young = 0;

		run(&model);
		assert_true(model.sent.count > model.last_index / 2);
		vec_for_each(event, &model.sent) {
			const struct gc_event *gc = &(*event)->gc;

			if ((*event)->kind != EVENT_GC)
				continue;
			assert_in_range(gc->index, 1, model.last_index);
			assert_int_equal(model.truths[gc->index].times_sent++, 0);
			assert_int_equal(gc->generation, model.truths[gc->index].generation);
			if (gc->heap_after_bytes != UNKNOWN)
				assert_int_equal(gc->heap_after_bytes, gc->index * 10);
			if (gc->heap_before_bytes != UNKNOWN)
				assert_int_equal(gc->heap_before_bytes,
						 gc->index * 1000 * model.heaps);
			if (gc->generation < 2) {
				assert_true(gc->index > last_young);
				last_young = gc->index;
			}
			total__add(&paused_ns, gc->pause_ns);
		}
		assert_true(paused_ns <= model.paused_ns);
		free_model(&model);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_loss_every_collection_is_exact),
		cmocka_unit_test(under_loss_nothing_is_invented_or_sent_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
