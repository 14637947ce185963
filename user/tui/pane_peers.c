/* What the process calls. */
#include "user/analyze/peer_notes.h"
#include "user/tui/pane.h"

enum {
	TIME,
	ANSWERS,
	P50,
	P99,
	LONGEST,
	WAITING,
	GIVEN_UP,
	CONNECTS,
	OPEN,
	PROTOCOL,
	PEER,
	PEER_COLUMNS
};

static const struct column columns[PEER_COLUMNS] = {
	[TIME] = { "TIME", UNIT_DURATION, 5, 3, "spent waiting for it, summed over calls" },
	[ANSWERS] = { "ANSWERS", UNIT_COUNT, 5, 0, "calls answered; unknown where they overlap" },
	[P50] = { "P50", UNIT_DURATION, 5, 0, "median time until an answer arrives" },
	[P99] = { "P99", UNIT_DURATION, 5, 2, "its 99th percentile" },
	[LONGEST] = { "LONGEST", UNIT_DURATION, 5, 1, "its longest silence after a call" },
	[WAITING] = { "WAITING", UNIT_COUNT, 4, 1, "connections that wait for an answer now" },
	[GIVEN_UP] = { "GAVE UP", UNIT_COUNT, 4, 1, "closed before an answer came" },
	[CONNECTS] = { "CONNECTS", UNIT_COUNT, 4, 2, "connections made" },
	[OPEN] = { "OPEN", UNIT_COUNT, 4, 2, "connections open now" },
	[PROTOCOL] = { "PROTOCOL", UNIT_TEXT, 8, 4, "what its calls look like" },
	[PEER] = { "PEER", UNIT_TEXT, 21, 0,
		   "its address, and its process if that is on this host" },
};

static void fill(struct table *table, const struct watched *watched)
{
	tally_for_each(struct traffic_row, row, &watched->peers.table.rows) {
		const struct peer_event *peer = &row->sum->peer;
		struct cell *cells = table__add_row(table, row->entry.hash, peer)->cells;

		cells[TIME].number = (double)peer_event__time_spent(peer);
		cells[ANSWERS].number = (double)peer->answers;
		cells[P50].number = (double)peer->latency.p50_ns;
		cells[P99].number = (double)peer->latency.p99_ns;
		cells[LONGEST].number = (double)MAX(peer->longest_wait_ns, peer->oldest_wait_ns);
		cells[WAITING].number = (double)peer->waiting;
		cells[GIVEN_UP].number = (double)peer->given_up;
		cells[GIVEN_UP].style = pane__style_from(cells[GIVEN_UP].number, 1);
		cells[CONNECTS].number = (double)peer->connects;
		cells[OPEN].number = (double)peer->open;
		cells[PROTOCOL].text = enum__name(protocol_names, peer->protocol);
		cells[PEER].text = table__keep(table, peer_event__label(peer));
	}
}

static void draw_note(void *pen, const char *text)
{
	pen__paragraph(pen, STYLE_PLAIN, text);
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	char *label = peer_event__label(row->item);

	pane__draw_field(pen, "peer", label);
	peer_notes__each(row->item, draw_note, pen);
	free(label);
	return NULL;
}

const struct pane peers_pane = {
	.title = "Peers",
	.about = "What it has called in the last 10 seconds, traced only while this pane is open.",
	.when_empty = "It has made no connection.",
	.subject = SUBJECT_PEERS,
	.extra = { SUBJECT_PEERS | SUBJECT_AWAITS, 0 },
	.layout = { columns, PEER_COLUMNS, TIME, ANSWERS },
	.fill = fill,
	.explain = explain,
};
