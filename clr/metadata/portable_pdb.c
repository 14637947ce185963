#include "clr/metadata/portable_pdb.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/text.h"

#define DEBUG_ENTRY_LIMIT 16
#define PORTABLE_VERSION 0x504d
#define CODEVIEW_MAGIC 0x53445352 /* RSDS */
#define EMBEDDED_MAGIC 0x4244504d /* MPDB */
#define GUID_SIZE 16
#define LINE_LIMIT 0x20000000

enum {
	DEBUG_CODEVIEW = 2,
	DEBUG_EMBEDDED_PDB = 17,
};

struct debug_entry {
	uint32_t characteristics, stamp;
	uint16_t major, minor;
	uint32_t type, size, address, file_offset;
};

static struct pdb_id spell_id(struct cursor guid, uint32_t stamp)
{
	uint32_t first = cursor__u32(&guid);
	uint16_t second = cursor__u16(&guid), third = cursor__u16(&guid);
	struct pdb_id id;

	snprintf(id.text, sizeof(id.text), "%08x%04hx%04hx%016llx%08x", first, second, third,
		 (unsigned long long)__builtin_bswap64(cursor__u64(&guid)), stamp);
	return id;
}

static void read_codeview(struct pdb_reference *reference, const struct pe_image *image,
			  const struct debug_entry *entry)
{
	uint8_t bytes[PATH_MAX];
	struct cursor record = cursor__over(
		bytes, image->memory->read(image->memory, pe_image__address(image, entry->address),
					   bytes, MIN(entry->size, sizeof(bytes))));
	struct cursor guid = cursor__slice(&record, 4, GUID_SIZE);
	const char *name;

	if (cursor__u32(&record) != CODEVIEW_MAGIC)
		return;
	cursor__take(&record, GUID_SIZE + 4); /* and its age, which is always 1 */
	name = cursor__string(&record);
	if (!name)
		return;
	snprintf(reference->name, sizeof(reference->name), "%s", text__file_name(name));
	reference->id = spell_id(guid, entry->stamp);
}

void pdb_reference__read(struct pdb_reference *reference, const struct pe_image *image)
{
	struct debug_entry entries[DEBUG_ENTRY_LIMIT];
	size_t count = MIN(image->debug_size / sizeof(*entries), ARRAY_SIZE(entries));

	*reference = (struct pdb_reference){ 0 };
	if (!memory__read(image->memory, pe_image__address(image, image->debug), entries,
			  count * sizeof(*entries)))
		return;
	for (const struct debug_entry *entry = entries; entry < entries + count; entry++) {
		if (entry->type == DEBUG_CODEVIEW && entry->minor == PORTABLE_VERSION) {
			read_codeview(reference, image, entry);
		} else if (entry->type == DEBUG_EMBEDDED_PDB) {
			reference->embedded = pe_image__address(image, entry->address);
			reference->embedded_size = entry->size;
		}
	}
}

static struct metadata *inflate_metadata(void *packed, size_t packed_size, size_t size)
{
	uint8_t *bytes = xcalloc(1, size);
	struct buffer_memory unpacked = buffer_memory__over(bytes, size);
	z_stream stream = {
		.next_in = packed, .avail_in = packed_size, .next_out = bytes, .avail_out = size
	};
	struct metadata *pdb = NULL;

	if (inflateInit2(&stream, -MAX_WBITS) == Z_OK) {
		if (inflate(&stream, Z_FINISH) == Z_STREAM_END)
			pdb = metadata__read(&unpacked.memory, 0);
		inflateEnd(&stream);
	}
	free(bytes);
	return pdb;
}

struct metadata *pdb_reference__unpack(const struct pdb_reference *reference,
				       const struct memory *memory)
{
	struct {
		uint32_t magic, size;
	} header;
	size_t packed_size = reference->embedded_size - sizeof(header);
	struct metadata *pdb = NULL;
	void *packed;

	if (!reference->embedded || !packed_size || packed_size > SHARED_BYTES_LIMIT ||
	    !memory__read(memory, reference->embedded, &header, sizeof(header)) ||
	    header.magic != EMBEDDED_MAGIC || !header.size || header.size > SHARED_BYTES_LIMIT)
		return NULL;
	packed = xcalloc(1, packed_size);
	if (memory__read(memory, reference->embedded + sizeof(header), packed, packed_size))
		pdb = inflate_metadata(packed, packed_size, header.size);
	free(packed);
	return pdb;
}

struct pdb_id portable_pdb__id(const struct metadata *pdb)
{
	struct cursor id = metadata__pdb_id(pdb), stamp = cursor__slice(&id, GUID_SIZE, 4);

	return stamp.failed ? (struct pdb_id){ "" } : spell_id(id, cursor__u32(&stamp));
}

/* The compressed signed integer of ECMA-335 II.23.2: its sign is rotated into the lowest bit. */
static int32_t read_signed(struct cursor *cursor)
{
	size_t start = cursor->at;
	uint32_t number = metadata__read_number(cursor);
	size_t size = cursor->at - start;
	int bits = size == 1 ? 6 : size == 2 ? 13 : 28;

	return (int32_t)(number >> 1) - (number & 1 ? 1 << bits : 0);
}

/* A separator, then the parts of the path, each a blob. */
static void spell_document(const struct metadata *pdb, uint32_t row, struct strbuf *out)
{
	struct cursor name = metadata__document_name(pdb, row);
	char separator = (char)cursor__u8(&name);

	for (int i = 0; cursor__left(&name) && i < SOURCE_PATH_SIZE; i++) {
		struct cursor part = metadata__blob(pdb, metadata__read_number(&name));

		strbuf__add_bytes(out, &separator, i && separator);
		if (part.size)
			strbuf__add_bytes(out, (const char *)part.data, part.size);
	}
}

bool portable_pdb__line(const struct metadata *pdb, uint32_t row, uint32_t il_offset,
			struct source_line *found)
{
	uint32_t document, found_document = 0;
	struct cursor points = metadata__sequence_points(pdb, row, &document);
	struct strbuf file = strbuf__over(found->file, sizeof(found->file));
	uint64_t offset = 0;
	int64_t line = 0;

	metadata__read_number(&points); /* the signature of the locals */
	document = document ?: metadata__read_number(&points);
	for (bool is_first = true; cursor__left(&points); is_first = false) {
		uint32_t step = metadata__read_number(&points), lines;
		int32_t columns;

		if (!step && !is_first) {
			document = metadata__read_number(&points);
			continue;
		}
		offset += step;
		if (offset > il_offset)
			break;
		lines = metadata__read_number(&points);
		columns = lines ? read_signed(&points) : (int32_t)metadata__read_number(&points);
		if (!lines && !columns)
			continue; /* code that the compiler added */
		/* The first line and column are given whole, and later ones as differences. */
		line += found_document ? read_signed(&points)
				       : (int32_t)metadata__read_number(&points);
		metadata__read_number(&points);
		found_document = document;
	}
	if (points.failed || line <= 0 || line >= LINE_LIMIT)
		return false;
	found->line = line;
	spell_document(pdb, found_document, &file);
	return found->file[0];
}
