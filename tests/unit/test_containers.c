/* Containers, pods, units and users, from cgroup paths and a host's files. */
#include <string.h>

#include "tests/unit/tree.h"
#include "tests/unit/unit.h"
#include "user/proc/container.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "f123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "6b1e3f52-9a0c-4d5e-8f77-0123456789ab"
#define SYSTEMD_UID "6b1e3f52_9a0c_4d5e_8f77_0123456789ab"
#define POD_PATH "/kubepods/burstable/pod" UID "/" ID

static void test_cgroup_paths(void **state UNUSED)
{
	static const struct {
		const char *path, *id, *pod, *unit;
	} cases[] = {
		{ "/", "", "", "" },
		{ "/system.slice/shop@1.service/workers", "", "", "shop@1.service" },
		{ "/user.slice/user-1.slice/user@1.service/app.slice/a.service", "", "",
		  "a.service" },
		{ "/docker/" ID, ID, "", "" },
		{ "/system.slice/docker-" ID ".scope", ID, "", "" },
		{ "/machine.slice/libpod-" ID ".scope/container", ID, "", "" },
		{ "/system.slice/quadlet.service/libpod-payload-" ID, ID, "", "quadlet.service" },
		{ "/libpod_parent/libpod-conmon-" ID, "", "", "" },
		{ POD_PATH, ID, UID, "" },
		{ "/kubepods/pod" UID "/crio-" ID, ID, UID, "" },
		{ "/kubepods.slice/kubepods-pod" SYSTEMD_UID ".slice/cri-containerd-" ID ".scope",
		  ID, UID, "" },
		{ "/kubepods-besteffort-pod" SYSTEMD_UID ".slice:cri-containerd:" ID, ID, UID, "" },
		{ "/docker/" OTHER_ID POD_PATH, ID, UID, "" },
		{ "/../../pod" UID "/" ID, ID, UID, "" },
		{ "/docker/a" ID, "", "", "" },
		{ "/pod" ID ID "/.scope/", "", "", ".scope" },
	};
	struct cgroup_names names;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cgroup_names__parse(&names, cases[i].path);
		assert_string_equal(names.container_id, cases[i].id);
		assert_string_equal(names.pod_uid, cases[i].pod);
		assert_string_equal(names.unit, cases[i].unit);
	}
}

static void expect_main_path(const char *list, const char *expected)
{
	char *path = cgroup__main_path(list);

	assert_string_equal(path ?: "(none)", expected);
	free(path);
}

static void test_most_telling_hierarchy_is_taken(void **state UNUSED)
{
	expect_main_path("0::/a.slice/b:c\n", "/a.slice/b:c");
	expect_main_path("3:cpuacct,cpu:/limits\n2:cpuset:/x\n0::/\n", "/limits");
	expect_main_path("4:memory:/docker/" ID "\n0::/system.slice/containerd.service\n",
			 "/docker/" ID);
	expect_main_path("no colons\n1:cpu\n0::relative\n", "(none)");
	expect_main_path(NULL, "(none)");
}

/* @expected is "namespace/pod/container". */
static void expect_names(const struct tree *tree, const char *path, const char *expected)
{
	struct host_files host = { { tree->fd }, 1 };
	struct container_names names;
	struct cgroup_names cgroup;
	char *found;

	cgroup_names__parse(&cgroup, path);
	container_names__find(&names, &host, &cgroup);
	found = xasprintf("%s/%s/%s", names.namespace, names.pod, names.container);
	assert_string_equal(found, expected);
	free(found);
}

static void test_kubelet_names_turn_up_in_stages(void **state)
{
	expect_names(*state, POD_PATH, "//");
	tree__put(*state, "var/log/pods/shop_api-7d4b9_" UID "/web-app/0.log", "");
	expect_names(*state, POD_PATH, "shop/api-7d4b9/web-app");
	tree__put(*state, "var/log/pods/shop_api-7d4b9_" UID "/sidecar/0.log", "");
	tree__link(*state, "var/log/containers/api-7d4b9_shop_sidecar-" OTHER_ID ".log");
	expect_names(*state, POD_PATH, "shop/api-7d4b9/");
	tree__link(*state, "var/log/containers/api-7d4b9_shop_web-app-" ID ".log");
	expect_names(*state, POD_PATH, "shop/api-7d4b9/web-app");
}

static void test_malformed_links_name_nothing(void **state UNUSED)
{
	static const char *const links[] = {
		"", "_", "a_b", "a_b_c.log", "a_b_c-.log", "a_b_c-0123.log", ("a_b_c-" ID),
	};
	struct container_names names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		assert_false(container_names__parse_link(&names, links[i], ID));
		assert_false(container_names__parse_pod(&names, links[i], UID));
	}
}

static void test_second_root_is_searched(void **state)
{
	const struct tree *tree = *state;
	struct host_files host = { { -1, tree->fd }, 2 };
	struct container_names names;
	struct cgroup_names cgroup;

	tree__link(tree, "var/log/containers/api_shop_web-" ID ".log");
	cgroup_names__parse(&cgroup, POD_PATH);
	container_names__find(&names, &host, &cgroup);
	assert_string_equal(names.pod, "api");
}

static void test_containerd(void **state)
{
	tree__put(*state, "run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
		  "{\"process\":{\"rlimits\":[{\"hard\":18446744073709551615}]},\"annotations\":{"
		  "\"io.kubernetes.cri.container-name\":\"web\","
		  "\"io.kubernetes.cri.sandbox-name\":\"api\","
		  "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}");
	expect_names(*state, POD_PATH, "shop/api/web");
}

static void test_docker(void **state)
{
	tree__put(*state, "var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":[");
	expect_names(*state, "/docker/" ID, "//");
	tree__put(*state, "var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/web\"}");
	expect_names(*state, "/docker/" ID, "//web");
	tree__put(*state, "etc/docker/daemon.json", "{\"data-root\":\"/data\"}");
	tree__put(*state, "data/containers/" ID "/config.v2.json", "{\"Name\":\"/moved\"}");
	expect_names(*state, "/docker/" ID, "//moved");
}

static void test_podman_and_lxc(void **state)
{
	const char *rootless = "/user.slice/user-1000.slice/user@1000.service/libpod-" ID ".scope";

	tree__put(*state, "etc/passwd", "ann:x:1000:1000::/home/ann:/bin/sh\n");
	tree__put(*state,
		  "home/ann/.local/share/containers/storage/overlay-containers/containers.json",
		  "[7,{\"id\":\"" OTHER_ID "\",\"names\":[\"db\"]},{\"id\":\"" ID
		  "\",\"names\":[\"hers\"]}]");
	expect_names(*state, rootless, "//hers");
	expect_names(*state, "/machine.slice/libpod-" ID ".scope", "//");
	tree__put(*state, "var/lib/containers/storage/overlay-containers/volatile-containers.json",
		  "[{\"id\":\"" ID "\",\"names\":[\"web\"]}]");
	expect_names(*state, "/machine.slice/libpod-" ID ".scope", "//web");
	expect_names(*state, "/lxc.payload.guest/system.slice/shop.service", "//guest");
}

static void test_users(void **state)
{
	const struct tree *tree = *state;
	struct host_files host = { { tree->fd }, 1 };
	struct user_entry user;

	assert_false(host_files__user(&host, 0, &user));
	tree__put(tree, "etc/passwd",
		  "#old:x:1654:1::/:\n+::::::\nbroken:x:1654\napp:x:1654:1::/:");
	assert_true(host_files__user(&host, 1654, &user));
	assert_string_equal(user.name, "app");
	assert_false(host_files__user(&host, 0, &user));
	assert_false(host_files__user(&host, -1, &user));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_cgroup_paths),
		cmocka_unit_test(test_most_telling_hierarchy_is_taken),
		tree_test(test_kubelet_names_turn_up_in_stages),
		cmocka_unit_test(test_malformed_links_name_nothing),
		tree_test(test_second_root_is_searched),
		tree_test(test_containerd),
		tree_test(test_docker),
		tree_test(test_podman_and_lxc),
		tree_test(test_users),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
