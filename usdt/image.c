#include "usdt/image.h"

#include <uchar.h>

#include "base/text.h"

#define WRITABLE_SIZE_LIMIT (16u << 20)
#define LOWEST_ADDRESS 0x10000
#define WORD sizeof(uint64_t)

/* DOTNET_TRACE_CONTEXT: EventPipe's context, which starts with the name, then one pointer. */
#define OWNER_TO_CONTEXT 24

/* EventPipeConfiguration, and the SList of providers that it points to. */
#define LIST_TO_FIRST 0
#define NODE_TO_PROVIDER 8
#define PROVIDER_LIMIT 256

static const char16_t runtime_provider[] = u"" RUNTIME_PROVIDER;
static const char config_provider[] = "Microsoft-DotNETCore-EventPipeConfiguration";
static const char *const native_providers[] = { RUNTIME_PROVIDER, EVENT_PIPE_PROVIDER_PREFIX };

/* A process, seen through its runtime's addresses. */
struct live {
	const struct runtime_image *image;
	const struct memory *memory;
	uint64_t bias;
};

void runtime_image__read(struct runtime_image *image, struct elf_file *file)
{
	static const char *const sections[] = {
		".data",
		".bss",
		"__tracepoints",
		"lttng_ust_tracepoints",
	};
	GElf_Shdr header;

	*image = (struct runtime_image){ 0 };
	image->problem = usdt_sites__read(&image->sites, file);
	image->has_lttng_2_13 = elf_file__section_header(file, "lttng_ust_tracepoints", &header);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (elf_file__section_header(file, sections[i], &header) &&
		    (header.sh_flags & SHF_WRITE) && header.sh_size <= WRITABLE_SIZE_LIMIT &&
		    elf_file__is_writable(file, header.sh_addr, header.sh_size))
			vec__push(&image->writable,
				  (struct address_range){ header.sh_addr, header.sh_size });
}

void runtime_image__free(struct runtime_image *image)
{
	usdt_sites__free(&image->sites);
	vec__free(&image->writable);
}

bool runtime_image__is_writable(const struct runtime_image *image, uint64_t address, size_t size)
{
	vec_for_each(range, &image->writable)
		if (size <= range->size && address - range->start <= range->size - size)
			return true;
	return false;
}

/* The four words of a struct, which are the start of each that is searched for. */
typedef bool (*match_fn)(const struct live *live, const uint64_t words[4]);

/* Hundreds of dead copies of the context exist. Only the live one has an owner. */
static bool is_context_owner(const struct live *live, const uint64_t words[4])
{
	uint64_t context = words[OWNER_TO_CONTEXT / WORD];

	return words[0] && context % WORD == 0 &&
	       runtime_image__is_writable(live->image, context - live->bias, 3 * WORD) &&
	       memory__holds(live->memory, words[0], runtime_provider, sizeof(runtime_provider)) &&
	       memory__points_to(live->memory, context, runtime_provider, sizeof(runtime_provider));
}

/* Its list of providers, its own provider and that provider's event are all on the heap. */
static bool is_event_pipe_config(const struct live *live, const uint64_t words[4])
{
	for (int i = 0; i < 3; i++)
		if (words[i] < LOWEST_ADDRESS || words[i] % WORD)
			return false;
	return memory__points_to(live->memory, words[1] + PROVIDER_NAME, config_provider,
				 sizeof(config_provider));
}

/* The only place in the runtime's data that matches, or 0. */
static uint64_t search(const struct live *live, match_fn matches)
{
	uint64_t found = 0;
	size_t count = 0;

	vec_for_each(range, &live->image->writable) {
		uint64_t start = roundup(range->start, WORD);
		uint64_t *words = xcalloc(range->size, 1);
		size_t size =
			live->memory->read(live->memory, live->bias + start, words, range->size);

		for (size_t i = 0; i + 4 <= size / WORD; i++) {
			if (matches(live, words + i)) {
				found = start + i * WORD;
				count++;
			}
		}
		free(words);
	}
	return count == 1 ? found : 0;
}

/* Reads the struct at *address into @words, searching for it only the first time. */
static bool find(const struct live *live, uint64_t *address, match_fn matches, uint64_t words[4])
{
	if (!*address)
		*address = search(live, matches);
	return *address && memory__read(live->memory, live->bias + *address, words, 4 * WORD) &&
	       matches(live, words);
}

uint64_t runtime_image__find_context(struct runtime_image *image, const struct memory *memory,
				     uint64_t bias)
{
	const struct live live = { image, memory, bias };
	uint64_t owner[4];

	return find(&live, &image->context_owner, is_context_owner, owner)
		       ? owner[OWNER_TO_CONTEXT / WORD]
		       : 0;
}

static bool is_managed_provider(struct peek *peek, uint64_t provider)
{
	uint64_t address = peek__u64(peek, provider + PROVIDER_NAME);
	char name[sizeof(RUNTIME_PROVIDER)] = "";

	if (peek->failed || !peek->memory->read(peek->memory, address, name, sizeof(name) - 1))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(native_providers); i++)
		if (text__starts_with(name, native_providers[i]))
			return false;
	return *name;
}

bool runtime_image__event_source_started(struct runtime_image *image, const struct memory *memory,
					 uint64_t bias)
{
	const struct live live = { image, memory, bias };
	struct peek peek = { memory };
	uint64_t config[4], node;

	if (!find(&live, &image->event_pipe_config, is_event_pipe_config, config))
		return false;
	/* An EventSource registers its provider from its constructor, after that initialiser. */
	node = peek__u64(&peek, config[0] + LIST_TO_FIRST);
	for (int i = 0; node && i < PROVIDER_LIMIT; i++, node = peek__u64(&peek, node)) {
		uint64_t provider = peek__u64(&peek, node + NODE_TO_PROVIDER);

		if (is_managed_provider(&peek, provider))
			return true;
	}
	return false;
}
