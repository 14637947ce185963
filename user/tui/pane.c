#include "user/tui/pane.h"

#define FIELD_LABEL_WIDTH 10

const struct pane *const panes[PANE_COUNT] = {
	&gc_pane,  &exceptions_pane, &methods_pane, &locks_pane, &threads_pane,	  &allocations_pane,
	&jit_pane, &heap_pane,	     &routes_pane,  &peers_pane, &in_flight_pane, &awaits_pane,
};

_Static_assert(sizeof(PANE_KEYS) == PANE_COUNT + 1, "each pane has a key");

int pane__of_key(int key)
{
	for (int i = 0; i < PANE_COUNT; i++)
		if (PANE_KEYS[i] == key)
			return i;
	return UNKNOWN;
}

struct cell pane__site_cell(const char *site)
{
	return (struct cell){ UNKNOWN, site ?: "[site not known]", site ? STYLE_PLAIN : STYLE_DIM };
}

void pane__draw_field(struct pen *pen, const char *label, const char *text)
{
	if (!text)
		return;
	pen__printf(pen, STYLE_LABEL, "%-*s", FIELD_LABEL_WIDTH, label);
	pen__paragraph(pen, STYLE_PLAIN, text);
}

/* The index of the frame that the app's innermost one called. */
static size_t first_of_interest(const struct stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (frame__is_app(stack->frames[i]))
			return i > 2 ? i - 1 : 0;
	return 0;
}

void pane__draw_stack(struct pen *pen, const struct stack *stack, bool is_brief)
{
	size_t first = is_brief ? first_of_interest(stack) : 0;

	for (size_t i = first; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];
		enum style style = frame->kind == FRAME_MANAGED ? STYLE_PLAIN : STYLE_DIM;

		if (frame__is_app(frame))
			style = STYLE_BOLD;
		pen__write(pen, STYLE_DIM, first && i == first ? "… at " : "  at ");
		if (!is_brief) {
			pen__paragraph(pen, style, frame->name);
			continue;
		}
		pen__write_name(pen, style, frame->name);
		pen__next_line(pen);
	}
}

enum style pane__style_from(double amount, int64_t threshold)
{
	return amount >= (double)threshold ? STYLE_WARNING : STYLE_PLAIN;
}
