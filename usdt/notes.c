/* SystemTap's USDT notes, which runtimes up to .NET 7 have. */
#include "base/text.h"
#include "usdt/locate.h"

#define NT_STAPSDT 3

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
	struct cursor part = cursor__slice(notes, notes->at, size);

	cursor__take(notes, roundup((uint64_t)size, 4));
	return part;
}

void usdt_notes__each(struct cursor notes,
		      void (*visit)(void *context, const char *name, uint64_t address),
		      void *context)
{
	for (size_t i = 0; i < USDT_SITE_LIMIT && cursor__left(&notes); i++) {
		uint32_t owner_size = cursor__u32(&notes);
		uint32_t body_size = cursor__u32(&notes);
		uint32_t type = cursor__u32(&notes);
		struct cursor owner = take_padded(&notes, owner_size);
		struct cursor body = take_padded(&notes, body_size);
		uint64_t address = cursor__u64(&body);
		const char *provider, *name;
		struct usdt_site site;

		cursor__take(&body, 2 * sizeof(uint64_t)); /* the prelink base and the semaphore */
		provider = cursor__string(&body);
		name = cursor__string(&body);
		if (name && type == NT_STAPSDT && text__equal(cursor__string(&owner), "stapsdt") &&
		    usdt_site__name(&site, provider, name))
			visit(context, site.name, address);
	}
}
