#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/heap/wait_words.h"

#define REST " 01 00000000:0000001F 00:00000000 00000000     0        0 4242 1 0000 20 4 30 10 -1"

static void addresses_read_as_inet_ntop_gives_them(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "  12: 0100007F:9C40 0500000A:1F90" REST, "10.0.0.5" },
		{ "0: 00000000000000000000000001000000:9C40 "
		  "00000000000000000000000001000000:1F90" REST,
		  "::1" },
		{ "0: 0000000000000000FFFF00000100007F:9C40 "
		  "0000000000000000FFFF00000500000A:1F90" REST,
		  "10.0.0.5" },
	};
	struct socket_row row;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(socket_row__parse(&row, cases[i][0]));
		assert_string_equal(row.remote_address, cases[i][1]);
		assert_int_equal(row.local_port, 40000);
		assert_int_equal(row.remote_port, 8080);
		assert_int_equal(row.unread_bytes, 31);
		assert_int_equal(row.inode, 4242);
	}
	assert_false(
		socket_row__parse(&row, "  sl  local_address rem_address   st tx_queue rx_queue"));
	assert_false(socket_row__parse(&row, ""));
}

static void the_tables_are_not_read_for_a_unix_socket(void **state UNUSED)
{
	int local = socket(AF_UNIX, SOCK_STREAM, 0), tcp = socket(AF_INET, SOCK_STREAM, 0);
	struct socket_table sockets = { getpid() };

	assert_null(socket_table__find(&sockets, local));
	assert_false(sockets.is_current);
	socket_table__find(&sockets, tcp);
	assert_true(sockets.is_current);
	socket_table__free(&sockets);
	close_fd(&local);
	close_fd(&tcp);
}

static struct await_target describe(int fd, int port, struct wait_words *words)
{
	struct socket_table sockets = { getpid() };

	wait_words__set(words, &(struct async_wait){ WAITS_TO_RECEIVE, NULL, fd, port }, &sockets);
	socket_table__free(&sockets);
	return words->target;
}

static void a_peer_is_blamed_only_while_it_owes_an_answer(void **state UNUSED)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);
	struct wait_words words;
	int served, port;

	assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(connect(client, (struct sockaddr *)&address, size), 0);
	served = accept(listener, NULL, NULL);
	port = ntohs(address.sin_port);

	assert_string_equal(describe(client, port, &words).peer_address, "127.0.0.1");
	assert_int_equal(words.target.peer_port, port);
	/* As if the descriptor had been another socket's when the heap was read. */
	assert_null(describe(client, 1, &words).peer_address);
	assert_string_equal(describe(served, -1, &words).text, "data on a socket from a client");
	assert_null(words.target.peer_address);

	assert_int_equal(write(served, "!", 1), 1);
	assert_int_equal(poll(&(struct pollfd){ client, POLLIN }, 1, -1), 1);
	assert_int_equal(describe(client, port, &words).kind, AWAIT_POOL_THREAD);
	assert_null(words.target.peer_address);
	close_fd(&served);
	close_fd(&client);
	close_fd(&listener);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_read_as_inet_ntop_gives_them),
		cmocka_unit_test(the_tables_are_not_read_for_a_unix_socket),
		cmocka_unit_test(a_peer_is_blamed_only_while_it_owes_an_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
