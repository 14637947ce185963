/*
 * What to write into the runtime's provider context.
 *
 * While clrbpf has changed a context, the top 16 keyword bits, which ETW reserves and no event
 * uses, hold a note from which the original can be worked out. So whoever comes next can restore
 * it, from any container, even if every clrbpf was killed.
 */
#pragma once

#include "base/memory.h"

/* LTTng's context and EventPipe's are alike. They begin with a pointer to the provider's name. */
#define CONTEXT_LEVEL 8
#define CONTEXT_ENABLED 9
#define CONTEXT_KEYWORDS 16
#define CONTEXT_SIZE 24

#define KEYWORD_BITS 48

#define KEYWORD_GC 0x1ULL
#define KEYWORD_GC_HANDLE 0x2ULL
#define KEYWORD_LOADER 0x8ULL
#define KEYWORD_JIT 0x10ULL
#define KEYWORD_APP_DOMAIN_RESOURCES 0x800ULL
#define KEYWORD_CONTENTION 0x4000ULL
#define KEYWORD_EXCEPTION 0x8000ULL
#define KEYWORD_THREADING 0x10000ULL
#define KEYWORD_COMPILATION 0x1000000000ULL
#define KEYWORD_TYPE_DIAGNOSTIC 0x8000000000ULL
#define KEYWORD_WAIT_HANDLE 0x40000000000ULL
#define KEYWORD_ALLOCATION_SAMPLING 0x80000000000ULL

enum event_level {
	LEVEL_ERROR = 2,
	LEVEL_INFORMATION = 4,
	LEVEL_VERBOSE = 5,
};

struct provider_context {
	uint8_t level; /* 0 means every level */
	uint8_t enabled;
	uint64_t keywords;
};

bool provider_context__read(struct provider_context *context, const struct memory *memory,
			    uint64_t address);

/* As it was before any clrbpf changed it. */
struct provider_context provider_context__original(struct provider_context found);

/*
 * @original with @keywords and @level added, and the note if that is a change. False if no note
 * could describe the change, which takes a context that its owner set up in an unusual way.
 */
bool provider_context__widen(struct provider_context original, uint64_t keywords, uint8_t level,
			     struct provider_context *widened);

/*
 * The same for EventPipe's context. Its original is what the real @sessions ask for at the time, so
 * the note only marks it as changed.
 */
struct provider_context provider_context__borrow(struct provider_context sessions,
						 uint64_t keywords, uint8_t level);
bool provider_context__is_borrowed(struct provider_context found);

bool provider_context__equal(struct provider_context a, struct provider_context b);
