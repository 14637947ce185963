/* Turns events into rows of a new recording. Texts, frames and stacks are each written once. */
#pragma once

#include <sqlite3.h>

#include "user/model/event.h"

/* Longer texts are cut. */
#define RECORDED_TEXT_LIMIT (256 << 10)

struct rows;

/* @db has its tables already. NULL on failure. */
struct rows *rows__new(sqlite3 *db);
void rows__free(struct rows *rows);

/* False if this or an earlier insert failed. */
bool rows__add(struct rows *rows, const struct event *event);

int64_t rows__last_seq(const struct rows *rows);
/* About how much has been inserted so far, erring high. */
int64_t rows__bytes(const struct rows *rows);
