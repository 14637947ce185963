#include "user/analyze/peer_notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"

/* A wait is worth a note once it is this long, and several times the usual. */
#define LONG_WAIT_NS (500 * NS_PER_MS)
#define USUAL_FACTOR 2
#define MANY_CONNECTS 20

#define COUNT(number) units__count(number).text
#define DURATION(ns) units__duration(ns).text

struct writer {
	void (*note)(void *context, const char *text);
	void *context;
};

static PRINTF_LIKE(2, 3) void say(const struct writer *writer, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	writer->note(writer->context, text);
}

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static void note_waits(const struct peer_event *peer, const struct writer *writer)
{
	bool is_long = peer->oldest_wait_ns >= LONG_WAIT_NS &&
		       peer->oldest_wait_ns / USUAL_FACTOR > peer->latency.p99_ns;

	if (is_long && peer->waiting > 0 && peer->protocol == UNKNOWN)
		say(writer,
		    "silent for up to %s on %s of %s connection%s, after sends from before the run "
		    "that may have needed no answer",
		    DURATION(peer->oldest_wait_ns), COUNT(peer->waiting), COUNT(peer->open),
		    plural(peer->open));
	else if (is_long && peer->waiting > 0)
		say(writer, "no answer for up to %s, on %s of %s connection%s",
		    DURATION(peer->oldest_wait_ns), COUNT(peer->waiting), COUNT(peer->open),
		    plural(peer->open));
	else if (is_long && peer->connecting > 0)
		say(writer, "%s connect%s not accepted for up to %s", COUNT(peer->connecting),
		    plural(peer->connecting), DURATION(peer->oldest_wait_ns));
	if (peer->given_up > 0)
		say(writer, "gave up on %s call%s before any answer, after %s on average",
		    COUNT(peer->given_up), plural(peer->given_up),
		    DURATION(peer->given_up_ns / peer->given_up));
	if (peer->dropped > 0)
		say(writer, "the peer ended %s call%s without an answer", COUNT(peer->dropped),
		    plural(peer->dropped));
	if (peer->latency.p50_ns >= LONG_WAIT_NS)
		say(writer, "slow: half of its answers take %s or more to arrive",
		    DURATION(peer->latency.p50_ns));
}

static void note_connections(const struct peer_event *peer, const struct writer *writer)
{
	if (peer->failed_connects > 0)
		say(writer, "%s connect%s failed", COUNT(peer->failed_connects),
		    plural(peer->failed_connects));
	/* Giving up closes a connection, which explains the next. */
	if (peer->answers >= MANY_CONNECTS &&
	    peer->connects - MAX(peer->given_up, 0) > peer->answers / 4 * 3)
		say(writer,
		    "a new connection for nearly every call: %s for %s answers, and %s open",
		    COUNT(peer->connects), COUNT(peer->answers), COUNT(peer->open));
	if (peer->close_wait > 0)
		say(writer,
		    "%s connection%s closed by the peer but not by the process (CLOSE_WAIT)",
		    COUNT(peer->close_wait), plural(peer->close_wait));
	if (peer->resets > 0)
		say(writer, "%s connection%s reset by the peer", COUNT(peer->resets),
		    plural(peer->resets));
	if (peer->retransmits > 0)
		say(writer, "%s segment%s retransmitted", COUNT(peer->retransmits),
		    plural(peer->retransmits));
}

void peer_notes__each(const struct peer_event *peer, void (*note)(void *context, const char *text),
		      void *context)
{
	const struct writer writer = { note, context };

	note_waits(peer, &writer);
	note_connections(peer, &writer);
	if (peer->method)
		say(&writer, "awaited in %s", peer->method);
	if (peer->multiplexed == true)
		say(&writer,
		    "calls share a connection or the peer pushes, so none is counted or timed; "
		    "%s sent, %s received",
		    units__bytes(peer->sent_bytes).text, units__bytes(peer->received_bytes).text);
}
