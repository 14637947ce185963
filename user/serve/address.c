#include "user/serve/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define BACKLOG 128

static bool set_host(union address *address, const char *host, uint16_t port)
{
	if (!host[0])
		host = "::";
	else if (strcasecmp(host, "localhost") == 0)
		host = "127.0.0.1";

	*address = (union address){ .v6 = { AF_INET6, htons(port) } };
	if (inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1)
		return true;
	*address = (union address){ .v4 = { AF_INET, htons(port) } };
	return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

/* Cuts @text into its host, which it returns, and its port, which may be NULL. */
static const char *split(char *text, const char **port)
{
	char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
	char *colon = strchr(text, ':');

	*port = NULL;
	if (bracket && bracket > text + 1 && (!bracket[1] || bracket[1] == ':')) {
		*port = bracket[1] ? bracket + 2 : NULL;
		*bracket = '\0';
		return text + 1;
	}
	if (!text[strspn(text, "0123456789")]) {
		*port = text;
		return "localhost";
	}
	if (colon && colon == strrchr(text, ':')) {
		*port = colon + 1;
		*colon = '\0';
	}
	return text;
}

const char *address__parse(union address *address, const char *text)
{
	static const char expected[] = "expected an IP address (not a name) and a port, such as "
				       "127.0.0.1:9464, [::1]:9464 or :9464 for every address";
	int64_t port = DEFAULT_PORT;
	const char *host, *port_text;
	char copy[64];

	if (!text[0] || snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy) ||
	    strchr(text, '/'))
		return expected;
	host = split(copy, &port_text);
	if (port_text && units__parse_int(port_text, 0, UINT16_MAX, &port))
		return "the port must be a number from 0 to 65535";
	return set_host(address, host, port) ? NULL : expected;
}

struct address_text address__text(const union address *address)
{
	char host[INET6_ADDRSTRLEN];
	struct address_text out;

	if (address->any.sa_family == AF_INET6) {
		inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host));
		snprintf(out.text, sizeof(out.text), "[%s]:%u", host, ntohs(address->v6.sin6_port));
	} else {
		inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host));
		snprintf(out.text, sizeof(out.text), "%s:%u", host, ntohs(address->v4.sin_port));
	}
	return out;
}

uint16_t address__port(const union address *address)
{
	if (address->any.sa_family == AF_INET6)
		return ntohs(address->v6.sin6_port);
	return address->any.sa_family == AF_INET ? ntohs(address->v4.sin_port) : 0;
}

static bool is_every_address(const union address *address)
{
	return address->any.sa_family == AF_INET6 &&
	       IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

static bool set_option(int fd, int level, int name, int value)
{
	return !setsockopt(fd, level, name, &value, sizeof(value));
}

static int listen_on(union address *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(*address);
	int err;

	if (fd < 0)
		return -errno;
	/* Left alone, IPV6_V6ONLY is whatever net.ipv6.bindv6only says. */
	if (set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) &&
	    (!is_every_address(address) || set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false)) &&
	    !bind(fd, &address->any, size) && !listen(fd, BACKLOG) &&
	    !getsockname(fd, &address->any, &size))
		return fd;
	err = -errno;
	close_fd(&fd);
	return err;
}

int address__listen(union address *address)
{
	int fd = listen_on(address);

	if (fd != -EAFNOSUPPORT || !is_every_address(address))
		return fd;
	set_host(address, "0.0.0.0", address__port(address));
	return listen_on(address);
}
