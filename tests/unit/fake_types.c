#include "tests/unit/fake_types.h"

struct clr_types *fake_types(void)
{
	static struct clr_type all[] = {
		{ FAKE_FREE_SPACE, .base_size = 24, .component_size = 1 },
		{ FAKE_OBJECT, .base_size = 32 },
		{ FAKE_WORD_ARRAY, .base_size = 24, .component_size = 8 },
	};
	static struct buffer_memory nothing;
	static struct clr_layout layout;
	static struct clr_modules modules = { .memory = &nothing.memory, .layout = &layout };
	static struct clr_types types = { &modules, .free_space = all };

	nothing = buffer_memory__over("", 0);
	for (size_t i = types.known.count; i < ARRAY_SIZE(all); i++)
		set__add(&types.known, set__hash_word(all[i].address), &all[i]);
	return &types;
}
