#include "user/analyze/alloc_bias.h"

#include "base/units.h"

#define RHYTHM "Sampled every 100 KB: a loop with a fixed rhythm can skew the shares of "
#define REMEDY ". From .NET 10 on, 'alloc --randomized' avoids that."

void alloc_bias__add(struct alloc_bias *bias, const struct event *event)
{
	const struct alloc_event *alloc = &event->alloc;

	if (event->kind == EVENT_ALLOC && alloc->type && alloc->randomized != true)
		total__add(alloc->corrected == true ? &bias->corrected_bytes
						    : &bias->uncorrected_bytes,
			   alloc->bytes);
}

char *alloc_bias__note(const struct alloc_bias *bias)
{
	if (!bias->corrected_bytes)
		return bias->uncorrected_bytes ? xstrdup(RHYTHM "types and stacks" REMEDY) : NULL;
	if (!bias->uncorrected_bytes)
		return xstrdup(RHYTHM "one type's stacks" REMEDY);
	return xasprintf(RHYTHM "one type's stacks, and of the types in %s that no census of gen0 "
				"covered" REMEDY,
			 units__bytes(bias->uncorrected_bytes).text);
}
