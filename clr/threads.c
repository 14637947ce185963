#include "clr/threads.h"

#define THREAD_LIMIT 65536
/* Before it, a link points to the next link and not to the thread around that. */
#define FIRST_VERSION_WITH_DIRECT_LINKS 11

bool clr_threads__read(struct clr_threads *threads, const struct clr_layout *layout,
		       struct peek *peek)
{
	uint64_t inset =
		layout->version < FIRST_VERSION_WITH_DIRECT_LINKS ? layout->thread_next : 0;
	uint64_t link =
		peek__u64(peek, peek__u64(peek, layout->thread_store) + layout->store_first_thread);

	for (threads->all.count = 0; link && threads->all.count < THREAD_LIMIT;
	     link = peek__u64(peek, link - inset + layout->thread_next))
		vec__push(&threads->all, link - inset);
	/* There is always the thread that started the runtime, and the finalizer. */
	peek->failed |= link || threads->all.count < 2;
	return !peek->failed;
}
