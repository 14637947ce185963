/* What a user types to mean a method: Price, Orders.Price or Shop.Orders::Price(int). */
#pragma once

/* From the worst to the best. Of the methods that match, only the best are meant. */
enum pattern_match {
	MATCH_NONE,
	MATCH_SIMILAR, /* not meant, but worth suggesting */
	MATCH_LOOSE,   /* but for case or type arguments, or it is an async method's body */
	MATCH_END,     /* the end of its name, from a dot on */
	MATCH_WHOLE,
};

/* @name is as managed_code.name spells it. */
enum pattern_match method_pattern__match(const char *pattern, const char *name);
