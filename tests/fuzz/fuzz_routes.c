/* Lines of route templates from a target, then a client's request line, and a recorded histogram.
 */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "user/capture/route_counts.h"
#include "user/model/histogram.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("orders/{id:int:range(1,9)}\n{*path:nonfile}\nGET /orders/./%37");
	fuzz__add_text_seed("{a=b}/v{c:guid}.{d?}\n{x:regex(^a{{2}}$):length(2)}\nPUT /a/v1.2/..");
	fuzz__add_text_seed("[[1500,2],[9000000,1]]");
}

/* Whatever the path, only a template that was given comes out. */
static void check_event(void *templates, const struct event *event)
{
	fuzz__check(event->route.count == 1);
	fuzz__check(!event->route.route || strstr(templates, event->route.route));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz__string(data, size), *templates = fuzz__string(data, size), *line = text;
	struct wire_request request = { .status = 200, .protocol = WIRE_HTTP1 };
	struct event blank = event__make(EVENT_ROUTE, 0, NULL);
	struct route_counts *counts = route_counts__new(false);
	struct histogram histogram = { 0 };
	struct counters_event counters;

	while (strchr(line, '\n'))
		route_counts__learn(counts, NULL, strsep(&line, "\n"));
	templates[line - text] = '\0';
	request.line_size = MIN(strlen(line), sizeof(request.line));
	memcpy(request.line, line, request.line_size);
	route_counts__add(counts, &request);
	route_counts__send(counts, &blank, &(struct event_sink){ check_event, templates },
			   &counters);

	histogram__add_encoded(&histogram, line);
	fuzz__check(!histogram.count || histogram__percentile(&histogram, 50) >= 0);
	free(histogram__encode(&histogram));

	route_counts__free(counts);
	free(templates);
	free(text);
	return 0;
}
