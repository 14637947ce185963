/* Frames for a pipe or a file: the whole list each time, as plain text or as JSON lines. */
#pragma once

#include <stdio.h>

#include "user/tui/board.h"

struct batch {
	FILE *out;
	bool json;
	size_t sort; /* a column of the list */
	int64_t interval_ns;

	int64_t frames;
	int64_t last_frame_time;
	int64_t last_counted;  /* the board's counted_until at the last frame */
	uint64_t last_message; /* the number of the last one printed */
};

/* Prints a frame if one is due. */
void batch__tick(struct batch *batch, const struct board *board);
/* Prints what has happened since the last frame, if anything has. */
void batch__finish(struct batch *batch, const struct board *board, bool may_add_frame);
