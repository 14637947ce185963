/* A day of each process's counters, a minute at a time, and of exits, in bounded memory. */
#pragma once

#include "user/analyze/window.h"
#include "user/model/event.h"

struct day;

struct day *day__new(size_t byte_limit);
void day__free(struct day *day);

void day__add(struct day *day, const struct event *event);
size_t day__bytes(const struct day *day);
/* Cuts short the minutes that are under way, so that the result reaches up to the present. */
const struct window *day__window(struct day *day);
