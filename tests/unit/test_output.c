/* What needs no root. tests/e2e/test_record.py covers owners, and links of other users. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "tests/unit/unit.h"

static char folder[] = "/tmp/clrbpf-unit-XXXXXX";

static int enter_folder(void **state UNUSED)
{
	return !mkdtemp(folder) || chdir(folder);
}

static int remove_folder(void **state UNUSED)
{
	return rmdir(folder);
}

static struct stat info_of(const char *path)
{
	struct stat info;

	assert_int_equal(lstat(path, &info), 0);
	return info;
}

static void write_text(const char *path, bool force, const char *text)
{
	struct output output;

	assert_true(output__open(&output, path, force));
	fputs(text, output__stream(&output));
	assert_true(output__commit(&output));
}

static void assert_refused(const char *path, bool force)
{
	struct output output;

	assert_false(output__open(&output, path, force));
}

static void replaces_only_with_force(void **state UNUSED)
{
	assert_true(output__check("file", false));
	assert_int_not_equal(access("file", F_OK), 0);
	write_text("file", false, "first");
	assert_int_equal(info_of("file").st_mode, S_IFREG | 0600);

	assert_false(output__check("file", false));
	assert_refused("file", false);
	assert_true(output__check("file", true));
	assert_int_equal(info_of("file").st_size, 5);
	write_text("file", true, "2");
	assert_int_equal(info_of("file").st_size, 1);
	unlink("file");
}

static void never_writes_through_the_last_link(void **state UNUSED)
{
	write_text("precious", false, "kept");
	assert_int_equal(symlink("precious", "soft") || link("precious", "hard"), 0);
	assert_refused("soft", false);
	write_text("soft", true, "other text");
	write_text("hard", true, "other text");
	assert_int_equal(info_of("precious").st_size, 4);
	assert_int_equal(unlink("soft") || unlink("hard") || unlink("precious"), 0);
}

static void follows_own_links_to_a_folder(void **state UNUSED)
{
	assert_int_equal(mkdir("real", 0700) || symlink("real", "link") || symlink("loop", "loop"),
			 0);
	write_text("./link//../link/file", false, "text");
	assert_false(output__check("loop/file", true));
	assert_int_equal(unlink("real/file") || rmdir("real") || unlink("link") || unlink("loop"),
			 0);
}

static void refuses_what_is_no_file(void **state UNUSED)
{
	static const char *const paths[] = { "", ".", "./", "fifo", "fifo/file", "missing/file" };

	assert_int_equal(mkfifo("fifo", 0600), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_refused(paths[i], true);
	unlink("fifo");
}

static void reports_a_failed_write(void **state UNUSED)
{
	int fd = open("/dev/full", O_WRONLY);
	char *path = xasprintf("/dev/fd/%d", fd);
	struct output output;

	assert_true(output__open(&output, path, false));
	fputs("text", output__stream(&output));
	assert_false(output__commit(&output));
	free(path);
	close(fd);
}

static bool write_too_much(const char *path)
{
	struct rlimit before;
	struct output output;
	bool is_written;

	assert_true(output__open(&output, path, true));
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, before.rlim_max });
	fprintf(output__stream(&output), "%*s", 2 << 20, "");
	is_written = output__commit(&output);
	setrlimit(RLIMIT_FSIZE, &before);
	return is_written;
}

static void a_failure_leaves_what_was_there(void **state UNUSED)
{
	char *longest_name = xasprintf("room/%0255d", 1);

	assert_int_equal(mkdir("room", 0700), 0);
	assert_false(write_too_much("room/new"));
	write_text(longest_name, false, "first");
	assert_false(write_too_much(longest_name));
	assert_int_equal(info_of(longest_name).st_size, 5);
	assert_int_equal(unlink(longest_name) || rmdir("room"), 0);
	free(longest_name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(replaces_only_with_force),
		cmocka_unit_test(never_writes_through_the_last_link),
		cmocka_unit_test(follows_own_links_to_a_folder),
		cmocka_unit_test(refuses_what_is_no_file),
		cmocka_unit_test(reports_a_failed_write),
		cmocka_unit_test(a_failure_leaves_what_was_there),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
