/* Reading the runtime's arm64 code: where it keeps EventPipe's events, and who uses them. */
#include "base/instruction_arm64.h"
#include "usdt/locate.h"

bool code__next_constant(struct cursor *code, uint64_t value)
{
	struct a64_registers registers = { 0 };

	while (cursor__left(code) >= INSTRUCTION_SIZE) {
		uint32_t word = cursor__u32(code);
		const struct a64_value *written = &registers.values[a64__target(word)];

		a64_registers__run(&registers, word, 0);
		if (written->kind == A64_NUMBER && written->number == value)
			return true;
	}
	return false;
}

/* Whether the call is ep_provider_add_event(provider, id, keywords, version, ...). */
static bool read_call(const struct a64_value *in, struct registration *call)
{
	*call = (struct registration){
		.key = { (uint32_t)in[1].number, (uint32_t)in[3].number },
		.keywords = in[2].number,
		.provider_slot = in[0].number,
	};
	return in[0].kind == A64_GLOBAL && in[1].kind == A64_NUMBER && in[2].kind == A64_NUMBER &&
	       in[3].kind == A64_NUMBER;
}

void code__read_registrations(const struct elf_section *text, uint64_t function, uint64_t size,
			      registrations *found)
{
	struct cursor code = cursor__slice(&text->bytes, function - text->address, size);
	struct a64_registers registers = { 0 };
	struct registration call = { 0 };

	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = function + code.at;
		uint32_t word = cursor__u32(&code);
		struct a64_access access;
		uint64_t global = a64_registers__global(&registers, word, &access);
		bool adds_event = a64__is_call(word) && read_call(registers.values, &call);

		if (global && !access.is_load && !access.is_vector && access.first != A64_SP) {
			struct a64_value *stored = &registers.values[access.first];

			call.slot = global;
			if (stored->kind == A64_RESULT && found->count < USDT_SITE_LIMIT)
				vec__push(found, call);
			*stored = (struct a64_value){ A64_GLOBAL, global };
		}
		a64_registers__run(&registers, word, address);
		if (adds_event)
			registers.values[0].kind = A64_RESULT;
	}
}

void code__each_load(const struct elf_section *text,
		     void (*visit)(void *context, uint64_t instruction, uint64_t global,
				   enum load_kind kind),
		     void *context)
{
	struct a64_registers registers = { 0 };
	struct cursor code = text->bytes;

	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = text->address + code.at;
		uint32_t word = cursor__u32(&code);
		struct a64_access access;
		uint64_t global = a64_registers__global(&registers, word, &access);
		bool is_load = global && access.is_load && !access.is_vector;
		struct a64_value *first = &registers.values[0];

		if (is_load && access.size == sizeof(uint8_t))
			visit(context, address, global, LOAD_BYTE);
		else if (is_load && access.size == sizeof(uint64_t))
			visit(context, address, global, LOAD_WORD);
		/* It is often loaded into another register first. */
		if (a64__is_call(word) && first->kind == A64_GLOBAL)
			visit(context, address, first->number, LOAD_FIRST_ARGUMENT);
		a64_registers__run(&registers, word, address);
		if (a64__ends_block(word))
			*first = (struct a64_value){ 0 };
	}
}
