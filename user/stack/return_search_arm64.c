/* Native code keeps a frame record in any function that calls, and most often none in a leaf. */
#include "base/instruction_arm64.h"
#include "user/stack/machine_code.h"
#include "user/stack/return_search.h"

#define INSTRUCTION_LIMIT 256
#define PATH_LIMIT 32

struct search {
	uint64_t paths[PATH_LIMIT];
	size_t path_count;
	uint64_t visited[INSTRUCTION_LIMIT];
	size_t visited_count;
};

static void add_path(struct search *search, uint64_t pc)
{
	for (size_t i = 0; i < search->visited_count; i++)
		if (search->visited[i] == pc)
			return;
	if (search->path_count < PATH_LIMIT)
		search->paths[search->path_count++] = pc;
}

/* Whether what @word does with the link register shows where the return address is before it. */
static bool tells(uint32_t word, struct unwind_rule *rule)
{
	struct a64_access access;
	bool moves_link = a64__decode_access(word, &access) && !access.is_vector &&
			  (access.first == A64_LR || (access.is_pair && access.second == A64_LR));

	if (a64__is_return(word) || (moves_link && !access.is_load))
		*rule = rule_at_entry;
	else if (a64__is_call(word) || moves_link)
		*rule = rule_by_frame_pointer;
	else
		return false;
	rule->is_inferred = true;
	return true;
}

struct unwind_rule return_search__rule(const struct memory *code, uint64_t pc)
{
	struct search search = { .paths = { pc }, .path_count = 1 };
	struct unwind_rule rule = { RULE_UNKNOWN };
	uint32_t word;

	while (search.path_count && search.visited_count < INSTRUCTION_LIMIT) {
		pc = search.paths[--search.path_count];
		search.visited[search.visited_count++] = pc;
		if (!memory__read(code, pc, &word, sizeof(word)))
			continue;
		if (tells(word, &rule))
			break;
		if (a64__is_jump(word))
			add_path(&search, a64__destination(word, pc));
		else if (a64__is_conditional(word))
			add_path(&search, a64__conditional_destination(word, pc));
		if (!a64__ends_block(word))
			add_path(&search, pc + INSTRUCTION_SIZE);
	}
	return rule;
}
