/* When a figure is high enough to point at. */
#pragma once

#include "user/tui/format.h"
#include "user/tui/history.h"

enum trouble_level {
	TROUBLE_NONE,
	TROUBLE_WARNING,
	TROUBLE_ALARM,
};

struct trouble {
	enum figure figure;
	enum unit unit;
	double warning, alarm;
	const char *word;	    /* for the TROUBLE column */
	const char *before, *after; /* the words around the figure */
};

/* Ends in one without a word. */
extern const struct trouble troubles[];

enum trouble_level trouble__level(enum figure figure, double value);
