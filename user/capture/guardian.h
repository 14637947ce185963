/*
 * A small second process that undoes whatever clrbpf did to its targets, however clrbpf ends.
 *
 * It holds the last descriptor of every link, because a SIGKILL that arrives while a link is
 * closing can leave its breakpoints behind. If the guardian is the one that is killed, clrbpf
 * still has its own copies and undoes them itself.
 */
#pragma once

#include "user/capture/hold.h"

struct guardian;

/* Forks. NULL after logging why not. */
struct guardian *guardian__start(void);

/* Takes over @hold and its descriptors. Returns the id, never 0, by which to release it. */
uint64_t guardian__keep(struct guardian *guardian, const struct hold *hold);
/* Has it undone soon. An @id of 0 does nothing. */
void guardian__release(struct guardian *guardian, uint64_t id);

/* Returns when all that was kept has been undone. */
void guardian__stop(struct guardian *guardian);
