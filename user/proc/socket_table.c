#include "user/proc/socket_table.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define ROW_LIMIT 200000
#define COST_FACTOR 400
#define HEX_DIGITS "0123456789ABCDEF"
#define WORD_DIGITS 8
#define SOCKET_LINK "socket:["

/* An address is written as the 32-bit words of this processor that it is stored in. */
static const char *parse_end(const char *text, char address[INET6_ADDRSTRLEN], uint16_t *port)
{
	size_t digits = strspn(text, HEX_DIGITS), count = digits / WORD_DIGITS;
	struct in6_addr bytes = { 0 };
	char *end;

	if ((digits != WORD_DIGITS && digits != 4 * WORD_DIGITS) || text[digits] != ':')
		return NULL;
	for (size_t i = 0; i < count; i++) {
		char word[WORD_DIGITS + 1] = "";

		memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
		bytes.s6_addr32[i] = strtoul(word, NULL, 16);
	}
	if (count == 1 || IN6_IS_ADDR_V4MAPPED(&bytes))
		inet_ntop(AF_INET, &bytes.s6_addr32[count - 1], address, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, &bytes, address, INET6_ADDRSTRLEN);
	*port = strtoul(text + digits + 1, &end, 16);
	return end;
}

static const char *skip_words(const char *text, int count)
{
	for (text += strspn(text, " "); count; count--) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return text;
}

/* Its words: number, local end, remote end, state, queues, timer, retries, uid, probes, inode. */
bool socket_row__parse(struct socket_row *row, const char *line)
{
	const char *queue = strchr(skip_words(line, 4), ':');

	*row = (struct socket_row){ strtoull(skip_words(line, 9), NULL, 10) };
	row->is_listening = strtoul(skip_words(line, 3), NULL, 16) == TCP_LISTEN;
	row->unread_bytes = queue ? strtoul(queue + 1, NULL, 16) : 0;
	return row->inode &&
	       parse_end(skip_words(line, 1), row->remote_address, &row->local_port) &&
	       parse_end(skip_words(line, 2), row->remote_address, &row->remote_port);
}

static void add_rows(struct socket_table *table, const char *name)
{
	int fd = file__open_proc(table->pid, name, O_RDONLY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct socket_row row;
	char line[512];

	if (!file) {
		close_fd(&fd);
		return;
	}
	while (table->rows.count < ROW_LIMIT && fgets(line, sizeof(line), file)) {
		if (!socket_row__parse(&row, line))
			continue;
		if (table->only_listeners && !row.is_listening)
			break; /* the kernel lists those first */
		vec__push(&table->rows, row);
	}
	fclose(file);
}

void socket_table__read(struct socket_table *table)
{
	uint8_t listened[(UINT16_MAX + 1) / NBBY] = { 0 };
	int64_t cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);

	table->rows.count = 0;
	add_rows(table, "net/tcp");
	add_rows(table, "net/tcp6");
	vec_for_each(row, &table->rows)
		if (row->is_listening)
			setbit(listened, row->local_port);
	vec_for_each(row, &table->rows)
		row->is_accepted = isset(listened, row->local_port);
	vec__sort(&table->rows, compare_u64);
	table->read_at = clock__monotonic();
	table->read_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	table->is_current = true;
}

const struct socket_row *socket_table__find_listener(struct socket_table *table, uint16_t port)
{
	socket_table__read(table);
	vec_for_each(row, &table->rows)
		if (row->is_listening && row->local_port == port)
			return row;
	return NULL;
}

const struct socket_row *socket_table__find_inode(const struct socket_table *table, uint64_t inode)
{
	return table->rows.count ? bsearch(&inode, table->rows.items, table->rows.count,
					   sizeof(struct socket_row), compare_u64)
				 : NULL;
}

uint64_t socket_table__inode(pid_t pid, int fd)
{
	char path[64], link[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	if (readlink(path, link, sizeof(link) - 1) < 0 || !text__starts_with(link, SOCKET_LINK))
		return 0;
	return strtoull(link + strlen(SOCKET_LINK), NULL, 10);
}

/* Every runtime has a Unix socket, and the tables take milliseconds to read even if empty. */
static bool may_be_tcp(pid_t pid, int fd)
{
	char path[64], protocol[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0 ||
	       strstr(protocol, "TCP");
}

const struct socket_row *socket_table__find(struct socket_table *table, int fd)
{
	uint64_t inode = socket_table__inode(table->pid, fd);

	if (!inode)
		return NULL;
	if (!socket_table__find_inode(table, inode) && !table->is_current &&
	    clock__monotonic() - table->read_at > table->read_ns * COST_FACTOR &&
	    may_be_tcp(table->pid, fd))
		socket_table__read(table);
	return socket_table__find_inode(table, inode);
}

void socket_table__free(struct socket_table *table)
{
	vec__free(&table->rows);
}
