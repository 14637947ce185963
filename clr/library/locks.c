#include "clr/library/locks.h"

uint64_t locks__contention_count_address(struct clr_query *query)
{
	struct clr_object lock = clr_query__core_type(query, "System.Threading.Lock");

	return lock.type ? clr_object__field_address(query, lock, "s_contentionCount") : 0;
}

int64_t locks__contention_count(struct clr_query *query)
{
	uint64_t address = locks__contention_count_address(query);

	return address ? (int64_t)peek__u64(&query->peek, address) : 0;
}

uint32_t locks__owner_offset(struct clr_query *query)
{
	struct clr_object lock = clr_query__core_type(query, "System.Threading.Lock");
	const struct clr_field *owner =
		clr_types__find_field(query->types, lock.type, "_owningThreadId", NULL);

	return owner && owner->element == ELEMENT_I4 ? OBJECT_FIELDS + owner->offset : 0;
}
