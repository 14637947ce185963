/* The other ends of a process's TCP sockets, from the tables of its network namespace in /proc. */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "base/vec.h"

struct socket_row {
	uint64_t inode;
	char remote_address[INET6_ADDRSTRLEN]; /* an IPv4 address that is mapped reads as IPv4 */
	uint16_t local_port, remote_port;
	bool is_listening, is_accepted;
	uint32_t unread_bytes;
};

/* Set @pid, and leave the rest zero. */
struct socket_table {
	pid_t pid;
	bool only_listeners;	     /* which is quicker where there are many connections */
	VEC(struct socket_row) rows; /* by inode */
	int64_t read_at, read_ns;
	bool is_current; /* set by reading the tables, and for the user to clear */
};

/* NULL unless some process of the namespace listens on @port. Reads the tables anew. */
const struct socket_row *socket_table__find_listener(struct socket_table *table, uint16_t port);
/* NULL unless @fd is such a socket. The tables are slow to read, so a new one can be missed. */
const struct socket_row *socket_table__find(struct socket_table *table, int fd);
/* The inode of the socket that @fd is, of any kind, or 0. */
uint64_t socket_table__inode(pid_t pid, int fd);
void socket_table__read(struct socket_table *table);
/* Among the rows as they were last read. */
const struct socket_row *socket_table__find_inode(const struct socket_table *table, uint64_t inode);
void socket_table__free(struct socket_table *table);

/* One line of /proc/net/tcp or tcp6. */
bool socket_row__parse(struct socket_row *row, const char *line);
