#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "user/analyze/peer_notes.h"
#include "user/analyze/traffic_table.h"
#include "user/cmd/listing.h"
#include "user/model/event_json.h"

#define PEER_ROWS 4096
#define PEERS_SHOWN 20
#define LABEL_WIDTH_LIMIT 64
#define COLUMNS " %-8s %8s %7s %7s %7s %7s %7s %8s %5s\n"

enum {
	KEY_NO_METHODS = 0x100,
};

struct peers_run {
	struct session_options session;
	bool no_methods;
	struct traffic_table table;
	struct tally losses; /* by process, subject and reason */
};

static const struct argp_option flags[] = {
	{ "no-methods", KEY_NO_METHODS, NULL, 0,
	  "Do not read the heap to find the methods that await each peer" },
	{ 0 },
};

static error_t parse(int key, char *text UNUSED, struct argp_state *state)
{
	struct peers_run *run = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &run->session;
		return 0;
	case KEY_NO_METHODS:
		run->no_methods = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void handle(void *context, const struct event *event)
{
	struct peers_run *run = context;

	traffic_table__handle(&run->table, event);
	if (run->session.json && (event->kind == EVENT_LOST || event->kind == EVENT_EXIT))
		event_json__print(stdout, event);
	else if (event->kind == EVENT_LOST)
		tally__add(&run->losses,
			   (struct tally_key){ event->process, .name = event->lost.what,
					       .detail = event->lost.reason },
			   event->lost.count);
}

static void print_losses(const struct peers_run *run, const struct process *process)
{
	tally_for_each(struct tally_entry, loss, &run->losses)
		if (loss->key.process == process)
			listing__print_lost(&(struct lost_event){ loss->key.name,
								  loss->weight ?: UNKNOWN, UNKNOWN,
								  loss->key.detail });
}

static void print_note(void *context UNUSED, const char *text)
{
	fputs("    ", stdout);
	text__print(stdout, text);
	putchar('\n');
}

static void print_peer(const struct peer_event *peer, int width)
{
	char *label = peer_event__label(peer);

	text__print_column(stdout, label, width);
	printf(COLUMNS, enum__name(protocol_names, peer->protocol) ?: "-",
	       units__count(peer->answers).text, units__duration(peer->latency.p50_ns).text,
	       units__duration(peer->latency.p99_ns).text,
	       units__duration(MAX(peer->longest_wait_ns, peer->oldest_wait_ns)).text,
	       units__count(peer->waiting).text, units__count(peer->given_up).text,
	       units__count(peer->connects).text, units__count(peer->open).text);
	peer_notes__each(peer, print_note, NULL);
	free(label);
}

static void print_process(const struct peers_run *run, const struct tally_entry *watched)
{
	VEC(const struct peer_event *) peers = { 0 };
	int width = strlen("PEER");

	tally_for_each(struct traffic_row, row, &run->table.rows)
		if (row->sum->process == watched->key.process)
			vec__push(&peers, &row->sum->peer);
	for (size_t i = 0; i < MIN(peers.count, PEERS_SHOWN); i++) {
		char *label = peer_event__label(peers.items[i]);

		width = MAX(width, (int)strnlen(label, LABEL_WIDTH_LIMIT));
		free(label);
	}

	putchar('\n');
	text__print(stdout, watched->key.process->name);
	printf(" (%" PRId64 "): %zu peer%s in %s\n", watched->key.process->pid, peers.count,
	       peers.count == 1 ? "" : "s", units__duration(watched->weight).text);
	if (peers.count)
		printf("\n%-*s" COLUMNS, width, "PEER", "PROTOCOL", "ANSWERS", "P50", "P99",
		       "LONGEST", "WAITING", "GAVE UP", "CONNECTS", "OPEN");
	for (size_t i = 0; i < MIN(peers.count, PEERS_SHOWN); i++)
		print_peer(peers.items[i], width);
	if (peers.count > PEERS_SHOWN)
		printf("(%zu more; --json has them all)\n", peers.count - PEERS_SHOWN);
	print_losses(run, watched->key.process);
	vec__free(&peers);
}

static const struct argp argp = {
	flags,
	parse,
	"[-- COMMAND...]",
	"Watch the TCP and Unix connections that each process makes, and print a table at the end: "
	"for each address, its answers and how long they took to arrive, calls that are waiting or "
	"were given up, connects and open sockets. A dash is a figure that cannot be known."
	"\vExamples:\n"
	"  sudo clrbpf peers -d 10 -p 1234\n"
	"  sudo clrbpf peers --json -d 60 --pod 'shop/*'\n"
	"  clrbpf peers -i incident.clrbpf --from -30s",
	(const struct argp_child[]){ { &session_argp }, { &json_argp }, { 0 } },
};

static int run_command(int argc, char **argv)
{
	struct peers_run run = { .table = traffic_table__make(EVENT_PEER, PEER_ROWS) };
	int status;

	command__parse(&argp, argc, argv, &run);
	run.session.capture.interest.subjects = SUBJECT_PEERS;
	if (!run.no_methods && run.session.replay.path)
		run.session.capture.later_subjects = SUBJECT_AWAITS; /* if it has them */
	else if (!run.no_methods)
		run.session.capture.interest.subjects |= SUBJECT_AWAITS;
	status = session__run(&run.session, &(struct view){ handle, NULL, &run });

	traffic_table__settle(&run.table);
	if (run.table.left_out)
		log__warn("only the first %d peers are shown.", PEER_ROWS);
	if (!run.table.watched.entries.count && status == STATUS_DONE)
		log__info("no .NET process was traced");
	tally_for_each(struct traffic_row, row, &run.table.rows)
		if (run.session.json)
			event_json__print(stdout, row->sum);
	tally_for_each(struct tally_entry, watched, &run.table.watched)
		if (!run.session.json)
			print_process(&run, watched);
	print_losses(&run, NULL);
	tally__free(&run.losses);
	traffic_table__free(&run.table);
	session_options__free(&run.session);
	return status;
}

const struct command peers_command = { "peers", "Whom does it call, and how long do they take?",
				       &argp, run_command };
