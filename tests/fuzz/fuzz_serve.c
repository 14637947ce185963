/* The addresses that serve is given, and the text that it puts in labels. */
#include <string.h>

#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "user/serve/address.h"
#include "user/serve/exposition.h"
#include "user/serve/push_target.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("[::1]:9464");
	fuzz__add_text_seed("127.0.0.1:80");
	fuzz__add_text_seed("http://[::1]:4040/a/ingest/");
	fuzz__add_text_seed("X-Scope-OrgID: \"a\\\"");
}

static void check_label(const char *text)
{
	char *label = NULL;
	const char *c;

	labels__add(&label, "a", text);
	if (!label)
		return;
	for (c = label + strlen("a=\""); *c != '"'; c++) {
		fuzz__check(*c && *c != '\n');
		c += *c == '\\';
	}
	fuzz__check(!c[1]);
	free(label);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz__string(data, size);
	struct push_target target = { 0 };
	union address address, again;

	if (!address__parse(&address, text))
		fuzz__check(!address__parse(&again, address__text(&address).text));
	if (!push_target__set_url(&target, text))
		fuzz__check(text__ends_with(target.path, "/ingest") &&
			    !strpbrk(target.path, " \r\n") && !strpbrk(target.authority, "\r\n"));
	if (!push_target__add_header(&target, text))
		fuzz__check(!strpbrk(text, "\r\n"));
	push_target__free(&target);
	check_label(text);
	free(text);
	return 0;
}
