#include "clr/layout.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "clr/contract_descriptor.h"

#define VERSION_COUNT (CLR_NEWEST_VERSION - CLR_OLDEST_VERSION + 1)
#define FIRST_VERSION_WITH_POINTER_SLOTS 7
#define OFFSET_LIMIT 4096
/* A patch of .NET 8, later than 8.0.15, put one more variable into g_dacTable. */
#define PATCHED_8_TABLE_SIZE 1256
#define PATCHED_8_NEW_SLOT 68

enum {
	D = -1,
	X = -2,
};

static const struct row {
	enum layout_part part;
	size_t member;
	bool is_address;
	const char *type, *name; /* without a type, it is one of the descriptor's globals */
	int16_t by_version[VERSION_COUNT];
} rows[] = {
#define ROW(part, member, is_address, type, name, ...)                                             \
	{ part, offsetof(struct clr_layout, member), is_address, type, name, { __VA_ARGS__ } },
#define OFFSET(part, member, ...) ROW(LAYOUT_##part, member, false, __VA_ARGS__)
#define NUMBER(part, member, ...) ROW(LAYOUT_##part, member, false, NULL, __VA_ARGS__)
#define GLOBAL(part, member, ...) ROW(LAYOUT_##part, member, true, NULL, __VA_ARGS__)
#include "clr/layout.def"
};

static const int16_t *cells_of(const struct row *row)
{
#ifdef ARCH_ARM64
#define INSTEAD(name, ...)                                                                         \
	if (row->member == offsetof(struct clr_layout, name)) {                                    \
		static const int16_t cells[VERSION_COUNT] = { __VA_ARGS__ };                       \
                                                                                                   \
		return cells;                                                                      \
	}
#include "clr/layout_arm64.def"
#endif
	return row->by_version;
}

struct sources {
	const struct memory *memory;
	const struct clr_image *image;
	uint32_t version;
	struct contract_descriptor descriptor;
	struct clr_problem *problem;
};

int clr_problem__set(struct clr_problem *problem, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	return -ENOTSUP;
}

/* The runtime fills in g_dacTable as it starts: with offsets into its image on 6, then addresses.
 */
static int read_slot(const struct sources *from, int slot, uint64_t *address)
{
	bool is_offset = from->version < FIRST_VERSION_WITH_POINTER_SLOTS;
	size_t size = is_offset ? sizeof(uint32_t) : sizeof(uint64_t);
	const struct clr_image *image = from->image;
	struct peek peek = { from->memory };

	if (!image->symbols.dac_table)
		return clr_problem__set(from->problem, "its runtime does not export g_dacTable");
	if (from->version == 8 && image->symbols.dac_table_size == PATCHED_8_TABLE_SIZE)
		slot += slot >= PATCHED_8_NEW_SLOT;
	*address = peek__uint(&peek, image->bias + image->symbols.dac_table + slot * size, size);
	if (!*address)
		return -EAGAIN;
	*address += is_offset ? image->bias : 0;
	return 0;
}

static int read_described(const struct sources *from, const struct row *row, uint64_t *value)
{
	const struct contract_descriptor *descriptor = &from->descriptor;

	if (!descriptor->root)
		return clr_problem__set(from->problem,
					"its runtime's contract descriptor is missing or damaged");
	if (row->is_address
		    ? contract_descriptor__address(descriptor, row->name, value)
		    : contract_descriptor__number(descriptor, row->type, row->name, value) &&
			      *value < OFFSET_LIMIT)
		return 0;
	return clr_problem__set(from->problem,
				"its runtime's contract descriptor has no usable %s%s%s",
				row->type ?: "", row->type ? "." : "", row->name);
}

static int read_row(const struct sources *from, const struct row *row, uint64_t *value)
{
	int cell = cells_of(row)[MIN(from->version, CLR_NEWEST_VERSION) - CLR_OLDEST_VERSION];

	*value = 0;
	if (cell == X)
		return 0;
	if (cell == D)
		return read_described(from, row, value);
	if (from->version > CLR_NEWEST_VERSION)
		return clr_problem__set(from->problem,
					"clrbpf knows where %s is only in .NET %d to %d", row->name,
					CLR_OLDEST_VERSION, CLR_NEWEST_VERSION);
	if (row->is_address)
		return read_slot(from, cell, value);
	*value = cell;
	return 0;
}

int clr_layout__read(struct clr_layout *layout, uint32_t parts, const struct memory *memory,
		     const struct clr_image *image, struct clr_problem *problem)
{
	/* A build from source carries no version, and can be read only by its descriptor. */
	struct sources from = { memory, image, image->version ?: CLR_NEWEST_VERSION + 1,
				.problem = problem };
	uint64_t unused;
	int err = 0;

	parts &= ~layout->parts;
	if (!parts)
		return 0;
	if (from.version < CLR_OLDEST_VERSION)
		return clr_problem__set(problem, "its runtime is older than .NET %d",
					CLR_OLDEST_VERSION);
	if (read_slot(&from, 0, &unused) == -EAGAIN)
		return -EAGAIN;

	if (image->symbols.contract_descriptor)
		contract_descriptor__read(&from.descriptor, memory,
					  image->bias + image->symbols.contract_descriptor);
	for (const struct row *row = rows; !err && row < rows + ARRAY_SIZE(rows); row++)
		if (row->part & parts)
			err = read_row(&from, row, (uint64_t *)((char *)layout + row->member));
	contract_descriptor__free(&from.descriptor);
	layout->version = from.version;
	layout->parts |= err ? 0 : parts;
	return err;
}
