/* Exceptions as failures: each counts once, where it was first thrown. All zeroes is empty. */
#pragma once

#include "user/analyze/observe/ranking.h"
#include "user/model/event.h"

/* What makes an exception matter however seldom it is thrown. */
enum gravity {
	GRAVE_CONCURRENT_USE,
	GRAVE_BROKEN_COLLECTION,
	GRAVE_TYPE_INITIALIZER,
	GRAVE_INVALID_PROGRAM,
	GRAVE_DISK_FULL,
	GRAVITY_COUNT,
};

struct failures {
	struct tally by_type;		    /* exact */
	struct tally grave[GRAVITY_COUNT];  /* perhaps sampled; by type and stack */
	int64_t first_grave[GRAVITY_COUNT]; /* times */
};

void failures__add(struct failures *failures, const struct event *event);
void failures__free(struct failures *failures);

/* Those of an EVENT_THROWS. */
int64_t throws__failures(const struct throws_event *throws);
