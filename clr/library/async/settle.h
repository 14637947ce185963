/* What can only be decided once all chains have been read. */
#pragma once

#include "clr/library/async/chains.h"

/* Leaves each thread to the call that has the best claim to it, and gives a pool's waiters a peer.
 */
void async_chains__settle(struct async_chains *chains);
