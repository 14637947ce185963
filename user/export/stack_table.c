#include "user/export/stack_table.h"

#define NODE_BYTES 8
#define FRAME_BYTES 20

struct node {
	uint32_t parent, frame;
};

static uint32_t add_frame(struct stack_table *table, const struct frame *frame)
{
	size_t known = table->frames.keys.count;
	size_t number = numbering__of_pointer(&table->frames, frame);

	if (number == known) {
		frame__ref(frame);
		table->bytes += FRAME_BYTES + strlen(frame->name) + strlen(frame->module);
	}
	return number;
}

int64_t stack_table__add(struct stack_table *table, const struct stack *stack)
{
	size_t known = table->nodes.keys.count;
	uint32_t number = 0;

	for (size_t i = stack ? stack->depth : 0; i--;) {
		struct node node = { number, add_frame(table, stack->frames[i]) };

		number = 1 + numbering__of(&table->nodes, &node, sizeof(node));
	}
	table->bytes += (table->nodes.keys.count - known) * NODE_BYTES;
	return number;
}

static const char *kind_name(const struct frame *frame)
{
	return frame__is_app(frame) ? "app" : frame_kind_names[frame->kind];
}

void stack_table__write(const struct stack_table *table, struct json *json)
{
	json__begin_object(json, "stacks");
	json__begin_array(json, "frames");
	for (size_t i = 0; i < table->frames.keys.count; i++) {
		const struct frame *frame = numbering__pointer(&table->frames, i);

		json__begin_array(json, NULL);
		json__string(json, NULL, frame->name);
		json__string(json, NULL, kind_name(frame));
		json__string(json, NULL, frame->module);
		json__end_array(json);
	}
	json__end_array(json);

	/* Most nodes directly follow their parent, so the distance to it is a single digit. */
	json__begin_array(json, "nodes");
	for (size_t i = 0; i < table->nodes.keys.count; i++) {
		const struct node *node = table->nodes.keys.items[i];

		json__int(json, NULL, (int64_t)(i + 1 - node->parent));
		json__int(json, NULL, node->frame);
	}
	json__end_array(json);
	json__end_object(json);
}

void stack_table__free(struct stack_table *table)
{
	for (size_t i = 0; i < table->frames.keys.count; i++)
		frame__unref(numbering__pointer(&table->frames, i));
	numbering__free(&table->frames);
	numbering__free(&table->nodes);
	table->bytes = 0;
}
