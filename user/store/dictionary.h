/* The texts and stacks that the rows of a recording refer to, read on demand and cached. */
#pragma once

#include "user/model/stack.h"
#include "user/store/damage.h"

struct dictionary;

/* NULL if its tables are missing. A row that is asked for and is not sound goes into @damage. */
struct dictionary *dictionary__open(const struct recording_file *file, struct line_options lines,
				    struct damage *damage);
void dictionary__free(struct dictionary *dictionary);

/* Each is lent until dictionary__trim(). NULL if there is no such row or it makes no sense. */
const char *dictionary__text(struct dictionary *dictionary, int64_t id);
/* A text that is valid JSON, and as safe to print as what base/json.h writes. */
const char *dictionary__json(struct dictionary *dictionary, int64_t id);
const struct stack *dictionary__stack(struct dictionary *dictionary, int64_t id);

/* Empties the cache if it has grown large. */
void dictionary__trim(struct dictionary *dictionary);
