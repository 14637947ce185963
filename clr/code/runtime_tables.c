#include "clr/code/runtime_tables.h"

#include "clr/code/code_heap.h"
#include "clr/code/method_desc.h"

void runtime_tables__init(struct runtime_tables *tables, struct clr_modules *modules)
{
	*tables = (struct runtime_tables){
		.ranges = { modules->memory, modules->layout, .list_read_ns = INT64_MIN },
		.modules = modules,
	};
}

void runtime_tables__free(struct runtime_tables *tables)
{
	code_ranges__free(&tables->ranges);
}

enum tables_answer runtime_tables__find(struct runtime_tables *tables, uint64_t address, int64_t ns,
					struct found_code *found)
{
	struct range_section section;

	if (!code_ranges__find(&tables->ranges, address, ns, &section))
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
		method_desc__describe(tables->modules, found->code.method_id, &found->method);
	return TABLES_FOUND;
}
