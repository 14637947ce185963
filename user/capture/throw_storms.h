/*
 * Bounds what a storm of throws costs its process. The probe is then on for a twentieth of the
 * time, and the runtime's own counter tells how many throws it has missed.
 */
#pragma once

#include "user/capture/throw_counts.h"

void throw_storms__turned(struct target *target, bool on);
void throw_storms__poll(struct capture *capture);
/* When throw_storms__poll() next has work, or 0. */
int64_t throw_storms__next_turn(const struct capture *capture);
/* Once a second, with the throws that the probe saw. Returns those that it missed. */
struct missed_throws throw_storms__count(struct target *target, uint64_t probed);
/* Whether the probe may have missed a throw since @time. */
bool throw_storms__rested_since(const struct target *target, int64_t time);
void throw_storms__forget(struct target *target);
