/* One tab of a process's screen: a table, and more about its selected row. */
#pragma once

#include "user/model/source.h"
#include "user/tui/board.h"
#include "user/tui/table.h"

struct pane {
	const char *title;
	const char *about; /* one line: what the table holds */
	const char *when_empty;
	enum subject subject;  /* without which it has nothing to show */
	struct interest extra; /* traced only while it is open */
	struct table_layout layout;

	/* Writes lines above the table. May be NULL. */
	void (*lead)(struct pen *pen, const struct watched *watched);
	void (*fill)(struct table *table, const struct watched *watched);
	/* Writes about @row, and returns the stack to show below that, or NULL. */
	const struct stack *(*explain)(struct pen *pen, const struct watched *watched,
				       const struct row *row);
};

#define PANE_COUNT 12
#define PANE_KEYS "1234567890iw"

extern const struct pane *const panes[PANE_COUNT];
extern const struct pane gc_pane, exceptions_pane, methods_pane, locks_pane, threads_pane,
	allocations_pane, jit_pane, heap_pane, routes_pane, peers_pane, in_flight_pane, awaits_pane;

/* The index of the pane that @key opens, or UNKNOWN. */
int pane__of_key(int key);

/* @site is NULL for what happened while the pane was closed, or had no managed frame. */
struct cell pane__site_cell(const char *site);
/* Marks a row that would pass one of triage's thresholds by itself. */
enum style pane__style_from(double amount, int64_t threshold);
/* A label, and a text that wraps beside it. Nothing if @text is NULL. */
void pane__draw_field(struct pen *pen, const char *label, const char *text);
/* Leaf first. @is_brief leaves out most of the framework's frames on top of the app's. */
void pane__draw_stack(struct pen *pen, const struct stack *stack, bool is_brief);
