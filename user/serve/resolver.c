#include "user/serve/resolver.h"

#include <netdb.h>

struct evdns_base *resolver__new(struct event_base *loop)
{
	struct evdns_base *dns = must(evdns_base_new(loop, 0));

	/* Some servers do not echo the mixed case that evdns would ask in. */
	evdns_base_set_option(dns, "randomize-case", "0");
	/* evdns would test a silent server by asking it for a name that is none of our business. */
	evdns_base_set_option(dns, "initial-probe-timeout", "3600");
	evdns_base_resolv_conf_parse(dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
	return dns;
}

/*
 * libevent refers to these on paths that clrbpf never takes. glibc's own block, and load the host's
 * NSS libraries, which a static program cannot do safely; so they are kept out of the link.
 */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name UNUSED, const char *service UNUSED,
		const struct addrinfo *hints UNUSED, struct addrinfo **result UNUSED)
{
	return EAI_FAIL;
}

void freeaddrinfo(struct addrinfo *result UNUSED)
{
}

struct servent *getservbyname(const char *name UNUSED, const char *protocol UNUSED)
{
	return NULL;
}

struct protoent *getprotobynumber(int protocol UNUSED)
{
	return NULL;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
