#include "user/analyze/stack_outline.h"

#define DEPTH_WITHOUT_APP 5

static bool is_mark(const struct frame *frame)
{
	return frame->kind == FRAME_GC || frame->kind == FRAME_JIT ||
	       frame->kind == FRAME_UNKNOWN || frame->kind == FRAME_CUT;
}

static bool is_glue(const struct frame *frame)
{
	return frame->kind == FRAME_STUB || strstr(frame->name, "IL_STUB_");
}

static bool is_called_by_app(const struct stack *stack, size_t at)
{
	if (is_glue(stack->frames[at]) || stack->frames[at]->kind == FRAME_KERNEL)
		return false;
	while (++at < stack->depth && is_glue(stack->frames[at]))
		continue;
	return at < stack->depth && frame__is_app(stack->frames[at]);
}

const struct stack *stack__outline(const struct stack *stack)
{
	const struct frame *gap, *innermost = stack__app_frame(stack);
	bool has_app = innermost && frame__is_app(innermost), has_gap = false;
	const struct stack *outline;
	struct stack_builder kept;

	if (!stack)
		return NULL;
	gap = frame__intern(FRAME_STUB, "...", "");
	kept.depth = 0;
	for (size_t i = 0; i < MIN(stack->depth, STACK_DEPTH_LIMIT); i++) {
		const struct frame *frame = stack->frames[i];
		bool is_kept =
			has_app ? frame__is_app(frame) || is_called_by_app(stack, i)
				: frame->kind == (innermost ? FRAME_MANAGED : FRAME_NATIVE) &&
					  kept.depth < DEPTH_WITHOUT_APP;

		if (!is_kept && !is_mark(frame)) {
			has_gap = kept.depth;
			continue;
		}
		if (has_gap)
			stack_builder__add(&kept, gap, NULL);
		stack_builder__copy(&kept, stack, i);
		has_gap = false;
	}
	outline = stack_builder__intern(&kept);
	frame__unref(gap);
	return outline;
}
