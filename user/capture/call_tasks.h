/* The calls of an async method, as its state machine shows them: counted, and timed to its task. */
#pragma once

#include "user/capture/call_watch.h"

/* Starts to treat the watched method as async. */
void call_tasks__start(struct call_watch *watch);

/* The method itself was entered, which has counted the call that its state machine will start. */
void call_tasks__called(struct call_watch *watch, pid_t tid);
void call_tasks__hit(struct call_watch *watch, const struct wire_async_call *record);

/* Each second, and a last time. */
void call_tasks__review(struct call_watch *watch, bool is_last);
