#include "user/proc/container.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"

#define CONTAINERD_TASKS "/run/containerd/io.containerd.runtime.v2.task"
#define K3S_TASKS "/run/k3s/containerd/io.containerd.runtime.v2.task"

#define SET_NAME(field, text) snprintf(field, sizeof(field), "%s", (text) ?: "")

struct lookup {
	struct container_names *names;
	const struct host_files *host;
	const struct cgroup_names *cgroup;
	size_t containers_in_pod;
	char only_container[256];
};

/* POD_NAMESPACE_CONTAINER-ID.log. No Kubernetes name can hold an underscore. */
bool container_names__parse_link(struct container_names *names, const char *link, const char *id)
{
	char copy[NAME_MAX + 1], *rest = copy, *pod, *namespace, *dash;
	size_t id_length;

	SET_NAME(copy, link);
	pod = strsep(&rest, "_");
	namespace = strsep(&rest, "_");
	dash = rest ? strrchr(rest, '-') : NULL;
	if (!dash || !text__ends_with(dash, ".log"))
		return false;
	/* The kubelet cuts a name that is too long for a file, and so the id. */
	id_length = strlen(dash + 1) - strlen(".log");
	if ((id_length != CONTAINER_ID_LENGTH && (strlen(link) < NAME_MAX || id_length < 8)) ||
	    strncmp(dash + 1, id, id_length) != 0)
		return false;
	*dash = '\0';
	SET_NAME(names->pod, pod);
	SET_NAME(names->namespace, namespace);
	SET_NAME(names->container, rest);
	return true;
}

/* NAMESPACE_POD_UID. */
bool container_names__parse_pod(struct container_names *names, const char *folder, const char *uid)
{
	char copy[NAME_MAX + 1], *rest = copy, *pod, *namespace;

	SET_NAME(copy, folder);
	namespace = strsep(&rest, "_");
	pod = strsep(&rest, "_");
	if (!text__equal(rest, uid))
		return false;
	SET_NAME(names->pod, pod);
	SET_NAME(names->namespace, namespace);
	return true;
}

static bool visit_link(void *context, const char *name)
{
	const struct lookup *lookup = context;

	return !container_names__parse_link(lookup->names, name, lookup->cgroup->container_id);
}

static bool visit_container_folder(void *context, const char *name)
{
	struct lookup *lookup = context;

	if (strcmp(name, lookup->only_container) != 0)
		lookup->containers_in_pod++;
	SET_NAME(lookup->only_container, name);
	return true;
}

static bool visit_pod(void *context, const char *name)
{
	struct lookup *lookup = context;
	char path[PATH_MAX];

	if (!container_names__parse_pod(lookup->names, name, lookup->cgroup->pod_uid))
		return true;
	snprintf(path, sizeof(path), "/var/log/pods/%s", name);
	host_files__list(lookup->host, path, visit_container_folder, lookup);
	if (lookup->containers_in_pod == 1)
		SET_NAME(lookup->names->container, lookup->only_container);
	return false;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* The labels or annotations that containerd, CRI-O, cri-dockerd and nerdctl give a container. */
static bool take_labels(struct container_names *names, const json_t *labels)
{
	const char *container = text_at(labels, "io.kubernetes.cri.container-name") ?:
				text_at(labels, "io.kubernetes.container.name") ?:
				text_at(labels, "nerdctl/name");
	const char *pod = text_at(labels, "io.kubernetes.cri.sandbox-name")
				  ?: text_at(labels, "io.kubernetes.pod.name");
	const char *namespace = text_at(labels, "io.kubernetes.cri.sandbox-namespace")
					?: text_at(labels, "io.kubernetes.pod.namespace");

	if (container)
		SET_NAME(names->container, container);
	if (pod && namespace) {
		SET_NAME(names->pod, pod);
		SET_NAME(names->namespace, namespace);
	}
	return container != NULL;
}

static bool from_oci_bundle(const struct lookup *lookup)
{
	static const struct {
		const char *before_id, *after_id;
	} bundles[] = {
		{ CONTAINERD_TASKS "/k8s.io", "" },
		{ CONTAINERD_TASKS "/default", "" },
		{ K3S_TASKS "/k8s.io", "" },
		{ "/run/containers/storage/overlay-containers", "/userdata" },
	};
	bool found = false;

	for (size_t i = 0; !found && i < ARRAY_SIZE(bundles); i++) {
		json_t *spec =
			host_files__json(lookup->host, "%s/%s%s/config.json", bundles[i].before_id,
					 lookup->cgroup->container_id, bundles[i].after_id);

		found = take_labels(lookup->names, json_object_get(spec, "annotations"));
		json_decref(spec);
	}
	return found;
}

static bool from_docker_at(const struct lookup *lookup, const char *home, const char *folder)
{
	json_t *config = host_files__json(lookup->host, "%s%s/containers/%s/config.v2.json", home,
					  folder, lookup->cgroup->container_id);
	const char *name = text_at(config, "Name");

	if (name && !take_labels(lookup->names,
				 json_object_get(json_object_get(config, "Config"), "Labels")))
		SET_NAME(lookup->names->container, name + (name[0] == '/'));
	json_decref(config);
	return name != NULL;
}

static bool from_docker(const struct lookup *lookup)
{
	json_t *daemon = host_files__json(lookup->host, "/etc/docker/daemon.json");
	bool found = from_docker_at(lookup, "", text_at(daemon, "data-root") ?: "/var/lib/docker");

	json_decref(daemon);
	return found || from_docker_at(lookup, "", "/var/snap/docker/common/var-lib-docker");
}

static bool from_podman_at(const struct lookup *lookup, const char *home, const char *folder)
{
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };
	const char *name = NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(lists); i++) {
		json_t *list = host_files__json(lookup->host,
						"%s%s/containers/storage/overlay-containers/%s",
						home, folder, lists[i]);

		for (size_t j = 0; !name && j < json_array_size(list); j++) {
			const json_t *entry = json_array_get(list, j);

			if (text__equal(text_at(entry, "id"), lookup->cgroup->container_id))
				name = json_string_value(
					json_array_get(json_object_get(entry, "names"), 0));
		}
		if (name)
			SET_NAME(lookup->names->container, name);
		json_decref(list);
	}
	return name != NULL;
}

static bool from_home(const struct lookup *lookup, int64_t uid)
{
	struct user_entry user;

	return host_files__user(lookup->host, uid, &user) &&
	       (from_podman_at(lookup, user.home, "/.local/share") ||
		from_docker_at(lookup, user.home, "/.local/share/docker"));
}

void container_names__find(struct container_names *names, const struct host_files *host,
			   const struct cgroup_names *cgroup)
{
	struct lookup lookup = { names, host, cgroup };

	*names = (struct container_names){ 0 };
	if (cgroup->container_id[0]) {
		/* The kubelet links the log once the container runs; the rest is there before. */
		host_files__list(host, "/var/log/containers", visit_link, &lookup);
		if (names->container[0] || from_oci_bundle(&lookup) || from_docker(&lookup))
			return;
		if (!cgroup->pod_uid[0] && !from_podman_at(&lookup, "", "/var/lib"))
			from_home(&lookup, cgroup->owner_uid);
	} else {
		SET_NAME(names->container, cgroup->machine);
	}
	if (cgroup->pod_uid[0])
		host_files__list(host, "/var/log/pods", visit_pod, &lookup);
}
