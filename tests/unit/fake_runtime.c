#include "tests/unit/fake_runtime.h"

#include "clr/code/ready_to_run.h"

#define RELATIVE(address) ((address)-FAKE_IMAGE)
#define U16(value) ((value)&0xff), ((value) >> 8)
#define U32(value) U16((value)&0xffff), U16((value) >> 16)
#define PUT_BYTES(bytes, at, ...)                                                                  \
	memcpy((bytes) + (at), (const uint8_t[]){ __VA_ARGS__ },                                   \
	       sizeof((const uint8_t[]){ __VA_ARGS__ }))

enum {
	FUNCTIONS = 0x1320,
	METHOD_ENTRIES = 0x1350,
	INSTANCE_ENTRIES = 0x1360,
	COMPONENTS = 0x1380,
	COMPONENT_HEADER = 0x1390,
	TABLES = 0x60,
	STRINGS = 0x120,
	BLOBS = 0x160,
	GUIDS = 0x180,
};

#define DESCRIPTOR (FAKE_SYMBOLS + 0x20)

static const char descriptor_text[] =
	"{'types':{'MethodTable':{'MTFlags':0,'BaseSize':4,'MTFlags2':8,'ParentMethodTable':16,"
	"'Module':24,'EEClassOrCanonMT':40,'PerInstInfo':48},'Module':{'Base':16},"
	"'RangeSectionFragment':{'Next':0,'RangeBegin':8,'RangeEndOpen':16,'RangeSection':24},"
	"'RangeSection':{'RangeBegin':0,'RangeEndOpen':8,'Flags':16,'HeapList':40},"
	"'CodeHeapListNode':{'StartAddress':16,'EndAddress':24,'MapBase':32,'HeaderMap':40},"
	"'RealCodeHeader':{'MethodDesc':[8,'pointer'],'NumUnwindInfos':32,'UnwindInfos':36},"
	"'MethodDesc':{'Flags3AndTokenRemainder':0,'ChunkIndex':2,'Flags':6},"
	"'DynamicMethodDesc':{'MethodName':32},"
	"'MethodDescChunk':{'!':24,'MethodTable':0,'FlagsAndTokenRange':18}},"
	"'globals':{'ExecutionManagerCodeRangeMapAddress':[[0],'pointer'],"
	"'MethodDescAlignment':'0x8','MethodDescTokenRemainderBitCount':['0xc','uint8']}}";

static size_t read_fake(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct fake_memory *fake = container_of(memory, struct fake_memory, memory);

	fake->reads++;
	if (address < FAKE_IMAGE || address >= fake->size)
		return 0;
	size = MIN(size, fake->size - address);
	memcpy(buffer, fake->bytes + address, size);
	return size;
}

struct fake_memory fake_memory__over(const uint8_t *bytes, size_t size)
{
	return (struct fake_memory){ { read_fake }, bytes, size };
}

void fake_runtime__put(uint8_t *bytes, size_t at, uint64_t value, size_t size)
{
	memcpy(bytes + at, &value, size);
}

static void put_pointer(uint8_t *bytes, size_t at, uint64_t value)
{
	fake_runtime__put(bytes, at, value, 8);
}

/* Shop.Orders has Price(int), and its nested Shelf<T> has Put(T). */
static void build_metadata(uint8_t *root)
{
	static const char strings[] = "\0Shop\0Orders\0Shelf`1\0Price\0Put";
	enum {
		SHOP = 1,
		ORDERS = 6,
		SHELF = 13,
		PRICE = 21,
		PUT = 27
	};

	/* clang-format off */
	PUT_BYTES(root, 0, 'B', 'S', 'J', 'B', U16(1), U16(1), U32(0), U32(4), 'v', '4', 0, 0,
		  U16(0), U16(4),
		  U32(TABLES), U32(STRINGS - TABLES), '#', '~', 0, 0,
		  U32(STRINGS), U32(0x40), '#', 'S', 't', 'r', 'i', 'n', 'g', 's', U32(0),
		  U32(BLOBS), U32(0x20), '#', 'B', 'l', 'o', 'b', 0, 0, 0,
		  U32(GUIDS), U32(16), '#', 'G', 'U', 'I', 'D', 0, 0, 0);
	PUT_BYTES(root, TABLES + 8, U32(0x45), U32(0x209), U32(0), U32(0),
		  /* rows */ U32(1), U32(2), U32(2), U32(1), U32(1), U32(1),
		  /* Module */ U16(0), U16(SHOP), U16(1), U32(0),
		  /* TypeDef */ U32(0), U16(ORDERS), U16(SHOP), U32(0), U16(1),
		  U32(0), U16(SHELF), U16(0), U32(0), U16(2),
		  /* MethodDef */ U32(0), U32(0), U16(PRICE), U16(1), U16(1),
		  U32(0), U32(0), U16(PUT), U16(6), U16(1),
		  /* Assembly */ U32(0), U32(0), U32(0), U32(0), U16(0), U16(SHOP), U16(0),
		  /* AssemblyRef */ U32(0), U32(0), U32(0), U16(0), U16(SHOP), U32(0),
		  /* NestedClass */ U16(2), U16(1));
	PUT_BYTES(root, BLOBS, 0,
		  /* int (int) */ 4, 0x00, 1, 0x08, 0x08,
		  /* instance void (!0) */ 5, 0x20, 1, 0x01, 0x13, 0);
	/* clang-format on */
	memcpy(root + STRINGS, strings, sizeof(strings));
	put_pointer(root, GUIDS, 0x1234);
}

static void build_pe_headers(uint8_t *image, bool composite)
{
	enum {
		COFF = 0x40,
		OPTIONAL = COFF + 24,
		DIRECTORIES = OPTIONAL + 112,
		SECTION = 0x148
	};

	PUT_BYTES(image, 0, 'M', 'Z');
	PUT_BYTES(image, 60, U32(COFF), 'P', 'E', 0, 0, U16(0), U16(1));
	PUT_BYTES(image, COFF + 20, U16(SECTION - OPTIONAL), U16(0), U16(0x20b));
	PUT_BYTES(image, OPTIONAL + 56, U32(0x1000));
	PUT_BYTES(image, SECTION + 8, U32(0xe00), U32(0x200), U32(0xe00), U32(0x200));
	PUT_BYTES(image, SECTION + 36, U32(0x20000000));
	/* The same place serves as the export table or as the CLI header. */
	PUT_BYTES(image, DIRECTORIES + (composite ? 0 : 14 * 8), U32(RELATIVE(FAKE_CLI_HEADER)));
	PUT_BYTES(image, RELATIVE(FAKE_CLI_HEADER) + 8, U32(RELATIVE(FAKE_METADATA)));
	PUT_BYTES(image, RELATIVE(FAKE_CLI_HEADER) + 28, U32(RELATIVE(FAKE_CLI_HEADER) + 64));
	PUT_BYTES(image, RELATIVE(FAKE_CLI_HEADER) + 64, U32(RELATIVE(FAKE_READY_TO_RUN)));
}

static void build_image(uint8_t *bytes, bool composite)
{
	enum {
		CODE = RELATIVE(FAKE_IMAGE_CODE)
	};

	build_pe_headers(bytes + FAKE_IMAGE, composite);
	/* clang-format off */
	PUT_BYTES(bytes, FAKE_READY_TO_RUN, 'R', 'T', 'R', 0, U16(9), U16(0), U32(0),
		  U32(composite ? 5 : 4),
		  U32(102), U32(RELATIVE(FUNCTIONS)), U32(36),
		  U32(103), U32(RELATIVE(METHOD_ENTRIES)), U32(8),
		  U32(109), U32(RELATIVE(INSTANCE_ENTRIES)), U32(24),
		  U32(112), U32(RELATIVE(FAKE_METADATA)), U32(0),
		  U32(115), U32(RELATIVE(COMPONENTS)), U32(16));
	PUT_BYTES(bytes, COMPONENTS, U32(0), U32(0), U32(RELATIVE(COMPONENT_HEADER)), U32(20));
	PUT_BYTES(bytes, COMPONENT_HEADER, U32(0), U32(1),
		  U32(103), U32(RELATIVE(METHOD_ENTRIES)), U32(8));
	PUT_BYTES(bytes, FUNCTIONS, U32(CODE), U32(CODE + 16), U32(0),
		  U32(CODE + 16), U32(CODE + 32), U32(0), U32(CODE + 32), U32(CODE + 48), U32(0));
	/* One element; its block; a leaf for index 0; function 0. */
	PUT_BYTES(bytes, METHOD_ENTRIES, 1 << 3, 1, 0, 0);
	PUT_BYTES(bytes, INSTANCE_ENTRIES, /* one bucket */ 0, 2, 4, /* its entry */ 0, 1 << 1,
		  /* with an owner */ 0x40, /* of another module */ 0x3f, composite ? 2 : 0,
		  /* Shelf<Int32> */ 0x15, 0x12, 2 << 2, 1, 0x08, /* Put */ 2, /* function 2 */ 2 << 2);
	/* clang-format on */
}

static void build_ranges(uint8_t *bytes, int version)
{
	put_pointer(bytes, FAKE_SYMBOLS, FAKE_MAP);
	/* Every address here has index 0 at each level, so the levels can lie 8 bytes apart. */
	for (int level = 0; level < 4; level++)
		put_pointer(bytes, FAKE_MAP + 8 * level, FAKE_MAP + 8 * level + 8);
	put_pointer(bytes, FAKE_MAP + 32, FAKE_FRAGMENT | 1);
	if (version < 8)
		put_pointer(bytes, FAKE_MAP, FAKE_SECTION);
	put_pointer(bytes, FAKE_FRAGMENT + 8, FAKE_JITTED - 0x20);
	put_pointer(bytes, FAKE_FRAGMENT + 16, FAKE_SIZE);
	put_pointer(bytes, FAKE_FRAGMENT + 24, FAKE_SECTION);
	put_pointer(bytes, FAKE_SECTION, FAKE_JITTED - 0x20);
	put_pointer(bytes, FAKE_SECTION + 8, FAKE_SIZE);
	put_pointer(bytes, FAKE_SECTION + (version < 8 ? 40 : 16), 2);
	put_pointer(bytes, FAKE_SECTION + (version < 8 ? 48 : 40), FAKE_HEAP);

	put_pointer(bytes, FAKE_HEAP + 16, FAKE_JITTED - 0x20);
	put_pointer(bytes, FAKE_HEAP + 24, FAKE_SIZE);
	put_pointer(bytes, FAKE_HEAP + 32, FAKE_JITTED - 0x20);
	put_pointer(bytes, FAKE_HEAP + 40, FAKE_NIBBLES);
	put_pointer(bytes, FAKE_NIBBLES, 0x01000000);
	put_pointer(bytes, FAKE_JITTED - 8, FAKE_CODE_HEADER);
	put_pointer(bytes, FAKE_CODE_HEADER + (version < 9 ? 24 : 8), FAKE_CHUNK + 24 + 16);
	PUT_BYTES(bytes, FAKE_CODE_HEADER + 32, U32(1), U32(0x20), U32(0x320));
}

static void build_method(uint8_t *bytes, int version)
{
	int row_at = version < 9 ? 10 : 9;

	put_pointer(bytes, FAKE_CHUNK, FAKE_TYPE);
	PUT_BYTES(bytes, FAKE_CHUNK + 24 + 16, /* row */ U16(2), /* index in its chunk */ 2);
	bytes[FAKE_TYPE] = 0x10;
	bytes[FAKE_TYPE + row_at] = 2;
	put_pointer(bytes, FAKE_TYPE + 24, FAKE_MODULE);
	put_pointer(bytes, FAKE_TYPE + 48, FAKE_DICTIONARY);
	PUT_BYTES(bytes, FAKE_DICTIONARY - 4, U16(1), U16(1));
	put_pointer(bytes, FAKE_DICTIONARY, FAKE_DICTIONARY + 8);
	put_pointer(bytes, FAKE_DICTIONARY + 8, FAKE_ARGUMENT_TYPE);
	bytes[FAKE_ARGUMENT_TYPE + row_at] = 1;
	put_pointer(bytes, FAKE_ARGUMENT_TYPE + 24, FAKE_MODULE);
	put_pointer(bytes, FAKE_MODULE + (version < 8 ? 0x100 : 0x108),
		    FAKE_METADATA + STRINGS + 1);
}

static void build_descriptor(uint8_t *bytes)
{
	for (size_t i = 0; i < sizeof(descriptor_text); i++)
		bytes[FAKE_DESCRIPTOR_TEXT + i] =
			descriptor_text[i] == '\'' ? '"' : descriptor_text[i];
	memcpy(bytes + DESCRIPTOR, "DNCCDAC", 8);
	fake_runtime__put(bytes, DESCRIPTOR + 12, strlen(descriptor_text), 4);
	put_pointer(bytes, DESCRIPTOR + 16, FAKE_DESCRIPTOR_TEXT);
	put_pointer(bytes, DESCRIPTOR + 24, 1);
	put_pointer(bytes, DESCRIPTOR + 32, FAKE_SYMBOLS);
	put_pointer(bytes, FAKE_MODULE + 16, FAKE_IMAGE);
}

void fake_runtime__build(uint8_t bytes[FAKE_SIZE], int version, bool composite)
{
	memset(bytes, 0, FAKE_SIZE);
	build_metadata(bytes + FAKE_METADATA);
	build_image(bytes, composite);
	build_ranges(bytes, version);
	build_method(bytes, version);
	if (version >= 9)
		build_descriptor(bytes);
}

static const char *spell(const struct found_code *found)
{
	static char name[METHOD_NAME_SIZE];

	if (!found || !*found->method.name)
		return "";
	return method_name__spell(found->method.type, found->method.name, found->method.signature,
				  name, sizeof(name));
}

const char *fake_runtime__ask_tables(struct fake_memory *memory, int version, uint64_t address)
{
	struct clr_runtime *runtime = clr_runtime__new(
		&memory->memory, (struct clr_image){ version,
						     0,
						     { .dac_table = FAKE_SYMBOLS,
						       .contract_descriptor = DESCRIPTOR } });
	enum tables_answer answer = TABLES_NOTHING;
	struct found_code found;

	if (!clr_runtime__open(runtime, CLR_CODE))
		answer = runtime_tables__find(&runtime->code, address, 0, &found);
	clr_runtime__free(runtime);
	return spell(answer == TABLES_FOUND ? &found : NULL);
}

struct one_assembly {
	struct assembly_finder finder;
	struct metadata *metadata;
};

static const struct metadata *find_assembly(struct assembly_finder *finder, const char *name)
{
	return strcmp(name, "Shop") ? NULL
				    : container_of(finder, struct one_assembly, finder)->metadata;
}

const char *fake_runtime__ask_image(struct fake_memory *memory, uint64_t address)
{
	struct one_assembly shop = { { find_assembly },
				     metadata__read(&memory->memory, FAKE_METADATA) };
	struct ready_to_run *image = ready_to_run__read(&memory->memory, FAKE_IMAGE, &shop.finder);
	struct found_code found;
	bool has_code = image && ready_to_run__find(image, address, &found);

	ready_to_run__free(image);
	metadata__unref(shop.metadata);
	return spell(has_code ? &found : NULL);
}
