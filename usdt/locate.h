/* The steps of usdt_sites__read(). */
#pragma once

#include "usdt/sites.h"

#define USDT_SITE_LIMIT 4096
#define STACK_USED_LIMIT 8184 /* what a probe's cookie can carry */
/* lttng-ust 2.13 exports its tracepoints, so code reaches a state through its struct's address. */
#define LTTNG_2_13_STATE 24

/* Sets the name of @site. False if the event is of no provider that is used, or too long. */
bool usdt_site__name(struct usdt_site *site, const char *provider, const char *event);

/* Adds a site with a name and a state for each LTTng tracepoint, in either section layout. */
void tracepoints__collect(struct usdt_sites *sites, struct elf_file *file);

/* Calls @visit for each of the provider's notes in the bytes of .note.stapsdt. */
void usdt_notes__each(struct cursor notes,
		      void (*visit)(void *context, const char *name, uint64_t address),
		      void *context);

/* The sorted table of function starts in .eh_frame_hdr. */
struct function_table {
	uint64_t base;
	struct cursor entries;
	uint64_t text_end; /* where the last function is taken to end */
};

bool function_table__open(struct function_table *table, struct elf_file *file);
bool function_table__find(const struct function_table *table, uint64_t address, uint64_t *start,
			  uint64_t *size);

/* Adds a site for each of EventPipe's writers, and finds its globals. */
void writers__collect(struct usdt_sites *sites, const struct elf_section *text,
		      const struct function_table *functions);

/* What depends on the instruction set. */

extern const int code_machine;
extern const uint32_t code_relative_relocation;
/* What a uprobe puts in place of an instruction. */
extern const uint8_t code_breakpoint[];
extern const size_t code_breakpoint_size;

/*
 * Calls @visit for what looks like a 32-bit read of a global from @low up to @high. That may be
 * the one at offset @member of a struct whose address has just been taken.
 */
void code__each_global_read(const struct elf_section *text, uint64_t low, uint64_t high,
			    uint64_t member,
			    void (*visit)(void *context, uint64_t instruction, uint64_t global),
			    void *context);

/* Sets probe and stack_used in each site whose function has a place for a probe. */
void code__place_probes(const struct elf_section *text, struct usdt_sites *sites);

/* The {u32 value; u8 initialised} that the first call in @site's function tests, or 0. */
uint64_t code__find_event_log(const struct elf_section *text, const struct usdt_site *site);

/* An event that start-up adds to an EventPipe provider. A slot is a global that points to one. */
struct registration {
	struct event_key key;
	uint64_t keywords;
	uint64_t slot, provider_slot;
};

typedef VEC(struct registration) registrations;

/* Moves @code past the next bytes that look as if they put the 64-bit @value into a register. */
bool code__next_constant(struct cursor *code, uint64_t value);

void code__read_registrations(const struct elf_section *text, uint64_t function, uint64_t size,
			      registrations *found);

enum load_kind {
	LOAD_BYTE,
	LOAD_WORD,
	LOAD_FIRST_ARGUMENT
};

/* Calls @visit for what looks like a read of a global. */
void code__each_load(const struct elf_section *text,
		     void (*visit)(void *context, uint64_t instruction, uint64_t global,
				   enum load_kind kind),
		     void *context);

enum branch_kind {
	BRANCH_CALL,
	BRANCH_JUMP,
	BRANCH_SHORT_JUMP,
};

/*
 * Moves @code, which starts at @address, past the next bytes that read as a direct branch. Other
 * bytes can look alike, so trust only a target that is known to start a function.
 */
bool code__next_branch(struct cursor *code, uint64_t address, enum branch_kind kind,
		       uint64_t *target);
