#include "clr/code/runtime_tables.h"

#include <errno.h>

#include "clr/code/code_heap.h"

void runtime_tables__init(struct runtime_tables *tables, const struct memory *memory,
			  struct runtime_symbols symbols)
{
	*tables = (struct runtime_tables){
		.symbols = symbols,
		.state = -EAGAIN,
		.ranges = { .memory = memory,
			    .layout = &tables->layout,
			    .list_read_ns = INT64_MIN },
		.descs = { .memory = memory, .layout = &tables->layout },
	};
}

void runtime_tables__free(struct runtime_tables *tables)
{
	code_ranges__free(&tables->ranges);
	method_descs__free(&tables->descs);
}

int runtime_tables__prepare(struct runtime_tables *tables)
{
	if (tables->state == -EAGAIN)
		tables->state = runtime_layout__read(&tables->layout, tables->ranges.memory,
						     &tables->symbols);
	return tables->state;
}

enum tables_answer runtime_tables__find(struct runtime_tables *tables, uint64_t address, int64_t ns,
					struct found_code *found)
{
	struct range_section section;

	if (runtime_tables__prepare(tables) ||
	    !code_ranges__find(&tables->ranges, address, ns, &section))
		return TABLES_NOTHING;
	if (section.kind != RANGE_CODE_HEAP) {
		found_code__set(found, MANAGED_STUB, section.begin, section.end);
		found->may_change = section.collectible;
		return section.kind == RANGE_IMAGE ? TABLES_IMAGE : TABLES_FOUND;
	}
	if (!code_heap__find(&tables->ranges, &section, address, found) || address < found->low ||
	    address >= found->high)
		return TABLES_NOTHING;
	if (found->code.kind == MANAGED_JITTED)
		method_descs__describe(&tables->descs, found->code.method_id, &found->method);
	return TABLES_FOUND;
}
