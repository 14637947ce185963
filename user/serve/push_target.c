#include "user/serve/push_target.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "user/serve/libevent.h"

#define HTTP_PORT 80

static const char expected_url[] = "expected a URL, such as http://pyroscope:4040";

static const char *check(const struct evhttp_uri *uri)
{
	const char *scheme = evhttp_uri_get_scheme(uri), *host = evhttp_uri_get_host(uri);

	if (scheme && strcasecmp(scheme, "https") == 0)
		return "clrbpf has no TLS. Push over http:// to a relay on this host that has, "
		       "such as Grafana Alloy's pyroscope.receive_http";
	if (!scheme || strcasecmp(scheme, "http") != 0 || !host || !host[0] ||
	    !evhttp_uri_get_port(uri))
		return expected_url;
	if (evhttp_uri_get_userinfo(uri))
		return "a password would show in ps and travel unencrypted. Push to a relay on "
		       "this host that adds it, such as Grafana Alloy's pyroscope.receive_http";
	if (evhttp_uri_get_query(uri) || evhttp_uri_get_fragment(uri))
		return "leave out the query: clrbpf makes its own for each profile";
	return NULL;
}

static char *ingest_path(const char *path)
{
	size_t length = strlen(path);
	char *base, *whole;

	while (length && path[length - 1] == '/')
		length--;
	base = xstrndup(path, length);
	whole = xasprintf("%s%s", base, text__ends_with(base, "/ingest") ? "" : "/ingest");
	free(base);
	return whole;
}

static void take(struct push_target *target, const struct evhttp_uri *uri)
{
	const char *host = evhttp_uri_get_host(uri);
	int port = evhttp_uri_get_port(uri);

	target->host = host[0] == '[' ? xstrndup(host + 1, strlen(host) - 2) : xstrdup(host);
	target->port = port < 0 ? HTTP_PORT : port;
	target->authority = port < 0 ? xstrdup(host) : xasprintf("%s:%d", host, port);
	target->path = ingest_path(evhttp_uri_get_path(uri) ?: "");
}

const char *push_target__set_url(struct push_target *target, const char *text)
{
	char *url = xasprintf("%s%s", strstr(text, "://") ? "" : "http://", text);
	struct evhttp_uri *uri = evhttp_uri_parse(url);
	const char *problem;

	free(url);
	if (!uri)
		return expected_url;
	problem = target->host ? "profiles go to one server only" : check(uri);
	if (!problem)
		take(target, uri);
	evhttp_uri_free(uri);
	return problem;
}

const char *push_target__add_header(struct push_target *target, const char *text)
{
	static const char expected[] = "expected a header, such as 'X-Scope-OrgID: team-a'";
	const char *colon = text, *value;

	while (isalnum((unsigned char)*colon) || *colon == '-' || *colon == '_')
		colon++;
	if (colon == text || *colon != ':')
		return expected;
	value = colon + 1 + strspn(colon + 1, " \t");
	for (const char *c = value; *c; c++)
		if (iscntrl((unsigned char)*c))
			return expected;
	vec__push(&target->headers,
		  (struct header){ xstrndup(text, colon - text), xstrdup(value) });
	return NULL;
}

void push_target__free(struct push_target *target)
{
	vec_for_each(header, &target->headers) {
		free(header->name);
		free(header->value);
	}
	vec__free(&target->headers);
	free(target->host);
	free(target->authority);
	free(target->path);
	*target = (struct push_target){ 0 };
}
