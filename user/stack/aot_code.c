#include "user/stack/aot_code.h"

#include "clr/aot/methods.h"

/* A function's data starts with its kind. A funclet's goes on with two offsets. */
#define KIND_MASK 3
#define FUNCLET_DISTANCE_AT 5 /* from the start of its method */

struct aot_code {
	struct elf_file *file;
	uint64_t start, size;
	struct aot_methods *methods; /* read when first needed */
};

struct aot_code *aot_code__new(struct elf_file *file)
{
	struct aot_code *code;
	GElf_Shdr section;

	if (!elf_file__section_header(file, AOT_CODE_SECTION, &section))
		return NULL;
	code = xcalloc(1, sizeof(*code));
	*code = (struct aot_code){ file, section.sh_addr, section.sh_size };
	return code;
}

void aot_code__free(struct aot_code *code)
{
	if (code)
		aot_methods__free(code->methods);
	free(code);
}

bool aot_code__holds(const struct aot_code *code, uint64_t address)
{
	return code && address - code->start < code->size;
}

struct aot_function aot_code__function(const struct aot_code *code,
				       const struct unwind_table *table, uint64_t address)
{
	uint64_t data = unwind_table__language_data(table, address);
	struct aot_function function = { unwind_table__function(table, address) };
	struct peek peek = { elf_file__memory(code->file), !data };

	function.is_funclet = peek__uint(&peek, data, 1) & KIND_MASK;
	if (function.is_funclet)
		function.method -= (int32_t)peek__u32(&peek, data + FUNCLET_DISTANCE_AT);
	return peek.failed ? (struct aot_function){ address } : function;
}

static const struct aot_methods *methods_of(struct aot_code *code)
{
	if (!code->methods) {
		struct aot_image image = aot_image__of(code->file);

		code->methods = aot_methods__read(&image);
	}
	return code->methods;
}

const struct frame *aot_code__frame(struct aot_code *code, uint64_t method)
{
	struct aot_name name;

	if (aot_methods__is_stub(methods_of(code), method))
		return frame__intern(FRAME_STUB, "[stub]", "");
	if (!aot_methods__name(methods_of(code), method, &name))
		return NULL;
	return frame__intern(FRAME_MANAGED, name.method, name.assembly);
}

const struct frame *aot_code__symbol_frame(struct aot_code *code, const char *symbol)
{
	struct aot_name name;

	aot_methods__name_symbol(methods_of(code), symbol, &name);
	return frame__intern(FRAME_MANAGED, name.method, name.assembly);
}
