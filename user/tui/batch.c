#include "user/tui/batch.h"

#include <math.h>

#include "base/text.h"
#include "user/model/event_json.h"
#include "user/tui/bars.h"
#include "user/tui/process_table.h"

#define HEADING_WIDTH 160
/* A recording's clock starts before its probes were placed, which on a busy host takes seconds. */
#define FIRST_COUNTERS_WAIT_NS (4 * NS_PER_SEC)

static void print_heading(FILE *out, const struct board *board)
{
	struct canvas line = { 0 };
	struct pen pen;

	canvas__reset(&line, HEADING_WIDTH, 1);
	pen = canvas__pen(&line, 0);
	pen__printf(&pen, STYLE_PLAIN, "clrbpf top  %s  ", format__clock(board->now).text);
	bars__draw_counts(&pen, board);
	canvas__print(&line, out);
	canvas__free(&line);
}

/* Log lines have gone to stderr. */
static void print_messages(struct batch *batch, const struct board *board)
{
	vec_for_each(message, &board->messages) {
		if (message->number <= batch->last_message || message->kind == EVENT_HOST)
			continue;
		text__print(batch->out, message->text);
		fputc('\n', batch->out);
	}
	batch->last_message = board->message_count;
}

static void print_cell(struct json *json, const struct column *column, const struct cell *cell)
{
	if (column->unit == UNIT_TEXT)
		json__string(json, column->key, cell->text);
	else if (cell->number < 0)
		json__null(json, column->key);
	else if (column->unit == UNIT_DURATION)
		json__fixed(json, column->key, llround(cell->number / NS_PER_US), 3);
	else if (column->unit == UNIT_RATE || column->unit == UNIT_PERCENT)
		json__fixed(json, column->key, llround(cell->number * 100), 2);
	else
		json__int(json, column->key, llround(cell->number));
}

static void print_json(FILE *out, const struct board *board, const struct table *table)
{
	vec_for_each(row, &table->rows) {
		const struct watched *watched = row->item;
		struct json json = { out };

		if (watched->exit)
			continue;
		event_json__begin(&json, "top", board->now, NULL);
		for (size_t i = 0; i < table->layout->count; i++)
			if (table->layout->columns[i].key)
				print_cell(&json, &table->layout->columns[i], &row->cells[i]);
		json__end_line(&json);
	}
}

static void print_frame(struct batch *batch, const struct board *board)
{
	struct table table = { 0 };

	process_table__fill(&table, board);
	table__arrange(&table, &(struct table_view){ .sort = batch->sort });
	if (batch->json) {
		print_json(batch->out, board, &table);
	} else {
		if (batch->frames)
			fputc('\n', batch->out);
		print_heading(batch->out, board);
		if (table.rows.count)
			table__print(&table, batch->out);
		else
			fputs(NO_PROCESS_TEXT "\n", batch->out);
		print_messages(batch, board);
	}
	table__free(&table);
	batch->frames++;
	batch->last_frame_time = board->now;
	batch->last_counted = board->counted_until;
}

/* A frame waits for the round of counters that falls nearest to its time, if there is one. */
void batch__tick(struct batch *batch, const struct board *board)
{
	int64_t due, slack = NS_PER_SEC / 2;
	int64_t longest_wait = board->counted_until ? 2 * slack : FIRST_COUNTERS_WAIT_NS;

	if (!batch->last_frame_time)
		batch->last_frame_time = board->now;
	due = batch->last_frame_time + batch->interval_ns;
	if (board->counted_until >= due - slack ||
	    board->now >= due + (board->processes ? longest_wait : 0))
		print_frame(batch, board);
}

void batch__finish(struct batch *batch, const struct board *board, bool may_add_frame)
{
	if (may_add_frame &&
	    (!batch->frames || board->counted_until - batch->last_counted > NS_PER_SEC / 2))
		print_frame(batch, board);
	else if (!batch->json)
		print_messages(batch, board);
}
