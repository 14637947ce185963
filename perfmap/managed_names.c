#include "perfmap/managed_names.h"

#include <stdlib.h>

#include "perfmap/code_map.h"
#include "perfmap/method_name.h"

struct managed_names {
	struct code_map loads;
};

struct managed_names *managed_names__new(UNUSED pid_t pid, UNUSED int runtime_fd,
					 UNUSED uint64_t runtime_bias)
{
	struct managed_names *names = xcalloc(1, sizeof(*names));

	names->loads.limit = 32768;
	return names;
}

void managed_names__free(struct managed_names *names)
{
	if (names)
		code_map__clear(&names->loads);
	free(names);
}

const struct managed_code *managed_names__find(struct managed_names *names, uint64_t address,
					       int64_t monotonic_ns)
{
	struct code_range *range = code_map__at(&names->loads, address, monotonic_ns);

	return range ? &range->code : NULL;
}

void managed_names__loaded(struct managed_names *names, const struct method_load *load)
{
	char name[METHOD_NAME_SIZE];
	struct managed_code code = {
		.start = load->start,
		.size = load->size,
		.name = method_load__name(load, name, sizeof(name)),
		.module = "",
		.tier = load->tier,
		.method_id = load->method_id,
	};

	if (load->start < load->start + load->size)
		code_map__add(&names->loads, &code, load->start, load->start + load->size,
			      load->monotonic_ns);
}

void managed_names__unloaded(struct managed_names *names, uint64_t start, int64_t monotonic_ns)
{
	struct code_range *range = code_map__latest(&names->loads, start);

	if (range)
		code_map__end(&names->loads, range, monotonic_ns);
}

void managed_names__loads_missed(struct managed_names *names)
{
	code_map__clear(&names->loads);
}

void managed_names__note_images(UNUSED struct managed_names *names)
{
}
