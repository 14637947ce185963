#include "usdt/context.h"

/*
 * The note: a signature (4 bits), whether the owner had all 16 bits set (1), the owner's level (3)
 * and which of the shareable keywords were added to the owner's (8).
 */
#define NOTE_MASK (~0ULL << KEYWORD_BITS)
#define SIGNATURE 0xc000
#define SIGNATURE_MASK 0xf000
#define HAD_TOP_BITS 0x0800
#define LEVEL_SHIFT 8
#define LEVEL_MASK 7
#define LEVEL_UNTOUCHED 6
#define LEVEL_WAS_OFF 7
#define NOTE_WAS_OFF (SIGNATURE | LEVEL_WAS_OFF << LEVEL_SHIFT)

static const uint64_t shareable[8] = {
	KEYWORD_GC,	    KEYWORD_GC_HANDLE, KEYWORD_LOADER,	  KEYWORD_JIT,
	KEYWORD_CONTENTION, KEYWORD_EXCEPTION, KEYWORD_THREADING, KEYWORD_APP_DOMAIN_RESOURCES,
};

bool provider_context__equal(struct provider_context a, struct provider_context b)
{
	return a.level == b.level && a.enabled == b.enabled && a.keywords == b.keywords;
}

bool provider_context__read(struct provider_context *context, const struct memory *memory,
			    uint64_t address)
{
	uint8_t bytes[CONTEXT_SIZE];

	if (!memory__read(memory, address, bytes, sizeof(bytes)))
		return false;
	context->level = bytes[CONTEXT_LEVEL];
	context->enabled = bytes[CONTEXT_ENABLED];
	memcpy(&context->keywords, bytes + CONTEXT_KEYWORDS, sizeof(context->keywords));
	return true;
}

struct provider_context provider_context__original(struct provider_context found)
{
	uint16_t note = found.keywords >> KEYWORD_BITS;
	uint8_t level = note >> LEVEL_SHIFT & LEVEL_MASK;

	if ((note & SIGNATURE_MASK) != SIGNATURE)
		return found;
	if (level == LEVEL_WAS_OFF)
		return (struct provider_context){ 0 };

	if (level != LEVEL_UNTOUCHED)
		found.level = level;
	found.keywords = (found.keywords & ~NOTE_MASK) | (note & HAD_TOP_BITS ? NOTE_MASK : 0);
	for (size_t i = 0; i < ARRAY_SIZE(shareable); i++)
		if (note & 1 << i)
			found.keywords &= ~shareable[i];
	return found;
}

/* The note for a context that is on already, as DOTNET_EnableEventLog leaves it; 0 if none fits. */
static uint16_t note_for_owner(struct provider_context owner, uint64_t added, bool raises_level)
{
	uint16_t note = SIGNATURE | (raises_level ? owner.level : LEVEL_UNTOUCHED) << LEVEL_SHIFT;

	if ((owner.keywords & NOTE_MASK) == NOTE_MASK)
		note |= HAD_TOP_BITS;
	else if (owner.keywords & NOTE_MASK)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(shareable); i++) {
		if (added & shareable[i])
			note |= 1 << i;
		added &= ~shareable[i];
	}
	return added ? 0 : note;
}

static bool lacks_level(struct provider_context context, uint8_t level)
{
	return !context.enabled || (context.level && context.level < level);
}

bool provider_context__widen(struct provider_context original, uint64_t keywords, uint8_t level,
			     struct provider_context *widened)
{
	bool raises_level = lacks_level(original, level);
	uint64_t added = keywords & ~original.keywords;
	uint16_t note = 0;

	*widened = original;
	if (!level || (!added && !raises_level))
		return true;

	if (original.enabled == 1)
		note = note_for_owner(original, added, raises_level);
	else if (provider_context__equal(original, (struct provider_context){ 0 }))
		note = NOTE_WAS_OFF;
	if (!note)
		return false;

	widened->enabled = 1;
	widened->level = raises_level ? level : original.level;
	widened->keywords = ((original.keywords | added) & ~NOTE_MASK) | (uint64_t)note
										 << KEYWORD_BITS;
	return true;
}

struct provider_context provider_context__borrow(struct provider_context sessions,
						 uint64_t keywords, uint8_t level)
{
	if (!level || (!(keywords & ~sessions.keywords) && !lacks_level(sessions, level)))
		return sessions;
	return (struct provider_context){
		.level = lacks_level(sessions, level) ? level : sessions.level,
		.enabled = 1,
		.keywords = ((sessions.keywords | keywords) & ~NOTE_MASK) | (uint64_t)NOTE_WAS_OFF
										    << KEYWORD_BITS,
	};
}

bool provider_context__is_borrowed(struct provider_context found)
{
	return found.keywords >> KEYWORD_BITS == NOTE_WAS_OFF;
}
