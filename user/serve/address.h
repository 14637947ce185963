/* Where to listen. */
#pragma once

#include <netinet/in.h>

#include "base/util.h"

#define DEFAULT_PORT 9464

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/*
 * Takes ADDR:PORT, [ADDR]:PORT, ADDR, PORT (on loopback) or :PORT (on every address).
 * Returns NULL, or what is wrong with @text.
 */
const char *address__parse(union address *address, const char *text);
struct address_text address__text(const union address *address);
/* 0 unless it is an Internet address. */
uint16_t address__port(const union address *address);

/*
 * Returns a listening socket or a negative errno. Port 0 becomes the port that was picked. [::]
 * takes IPv4 too, and becomes 0.0.0.0 on a kernel without IPv6.
 */
int address__listen(union address *address);
