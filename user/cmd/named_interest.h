/* The words of an option such as --with. */
#pragma once

#include "user/model/source.h"

struct named_interest {
	const char *name;
	struct interest interest;
};

/* Adds each word of @list, or "all". @known ends in one without a name. False for another word. */
bool interest__add_named(struct interest *interest, const struct named_interest *known,
			 const char *list);
