#include "user/store/page_seal.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

#define SEAL_AT (DATABASE_PAGE_SIZE - PAGE_SEAL_SIZE)
#define SEAL_MAGIC "CLRB"
/* The first page starts with the file's header, which a commit changes in place. */
#define HEADER_SIZE 100
#define HEADER_CHANGE_COUNT_AT 24

struct seal {
	char magic[4];
	uint32_t change_count; /* in the first page: the header's, which every writer raises */
	uint32_t checksum;     /* CRC-32, started from the page's number */
};

_Static_assert(sizeof(struct seal) == PAGE_SEAL_SIZE, "it fills the reserved bytes");

static struct seal make_label(const uint8_t *page, uint32_t number)
{
	struct seal seal = { 0 };

	memcpy(seal.magic, SEAL_MAGIC, sizeof(seal.magic));
	if (number == HEADER_PAGE)
		memcpy(&seal.change_count, page + HEADER_CHANGE_COUNT_AT,
		       sizeof(seal.change_count));
	return seal;
}

static struct seal make_seal(const uint8_t *page, uint32_t number)
{
	struct seal seal = make_label(page, number);
	unsigned int start = number == HEADER_PAGE ? HEADER_SIZE : 0;

	seal.checksum = htobe32(crc32(number, page + start, SEAL_AT - start));
	return seal;
}

void page_seal__set(uint8_t page[DATABASE_PAGE_SIZE], uint32_t number)
{
	struct seal seal = make_seal(page, number);

	memcpy(page + SEAL_AT, &seal, sizeof(seal));
}

bool page_seal__holds(const uint8_t page[DATABASE_PAGE_SIZE], uint32_t number)
{
	struct seal seal = make_seal(page, number);

	return !memcmp(page + SEAL_AT, &seal, sizeof(seal));
}

bool page_seal__applies(const uint8_t first_page[DATABASE_PAGE_SIZE])
{
	struct seal label = make_label(first_page, HEADER_PAGE);

	return !memcmp(first_page + SEAL_AT, &label, offsetof(struct seal, checksum));
}
