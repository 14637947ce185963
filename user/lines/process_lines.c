#include "user/lines/process_lines.h"

#include "base/file.h"
#include "base/text.h"
#include "clr/metadata/il_code.h"
#include "user/lines/pdb_search.h"

#define ASSEMBLY_LIMIT 256
#define CALLS_SIZE 256

struct assembly {
	uint64_t root;
	struct metadata *metadata; /* a reference, which tells it from a later one at @root */
	struct pe_image image;	   /* without @memory if it was not found */
	struct pdb_reference reference;
	struct metadata *pdb; /* NULL if there is none */
};

struct process_lines {
	struct mapped_files *files;
	const char *symbols;
	VEC(struct assembly) assemblies;
	size_t evictions;
};

struct process_lines *process_lines__new(struct mapped_files *files, const char *symbols)
{
	struct process_lines *lines = xcalloc(1, sizeof(*lines));

	lines->files = files;
	lines->symbols = symbols;
	return lines;
}

static void release(struct assembly *assembly)
{
	metadata__unref(assembly->metadata);
	metadata__unref(assembly->pdb);
}

void process_lines__free(struct process_lines *lines)
{
	if (!lines)
		return;
	vec_for_each(assembly, &lines->assemblies)
		release(assembly);
	vec__free(&lines->assemblies);
	free(lines);
}

static void try_beside(struct pdb_search *search, const struct mapped_files *files, uint64_t root)
{
	const struct mapped_part *part = mapped_files__find(files, root);
	char *path;

	if (!part || search->pdb)
		return;
	path = xasprintf("%.*s%s", (int)(basename(part->path) - part->path), part->path,
			 search->name);
	pdb_search__try_file(search, file__open_in_root(files->root_fd, path), path);
	free(path);
}

static void open_assembly(struct process_lines *lines, struct assembly *assembly)
{
	struct pdb_reference *reference = &assembly->reference;
	struct pdb_search search = { reference->name, reference->id.text };

	if (!mapped_files__image_of(lines->files, assembly->root, &assembly->image)) {
		assembly->image.memory = NULL;
		return;
	}
	pdb_reference__read(reference, &assembly->image);
	if (!*reference->name)
		return;
	if (reference->embedded) {
		char *origin = xasprintf("the embedded %s", reference->name);

		pdb_search__offer(&search, pdb_reference__unpack(reference, assembly->image.memory),
				  origin);
		free(origin);
	}
	try_beside(&search, lines->files, assembly->root);
	pdb_search__try_folder(&search, lines->symbols);
	/* A process that loads assemblies without end would be warned about without end. */
	assembly->pdb = pdb_search__finish(&search, lines->evictions);
}

static const struct assembly *find_assembly(struct process_lines *lines,
					    const struct il_position *position)
{
	struct assembly *added;

	vec_for_each(assembly, &lines->assemblies)
		if (assembly->root == position->root && assembly->metadata == position->metadata)
			return assembly;
	if (lines->assemblies.count < ASSEMBLY_LIMIT) {
		vec__push(&lines->assemblies, (struct assembly){ 0 });
		added = &lines->assemblies.items[lines->assemblies.count - 1];
	} else {
		added = &lines->assemblies.items[lines->evictions++ % ASSEMBLY_LIMIT];
		release(added);
	}
	*added = (struct assembly){ position->root,
				    metadata__ref((struct metadata *)position->metadata) };
	open_assembly(lines, added);
	return added;
}

static struct cursor read_il(const struct assembly *assembly, uint32_t row)
{
	return assembly->image.memory ? il_code__read(&assembly->image, assembly->metadata, row)
				      : (struct cursor){ 0 };
}

const struct location *process_lines__locate(struct process_lines *lines,
					     const struct il_position *position)
{
	const struct assembly *assembly = find_assembly(lines, position);
	char text[CALLS_SIZE];
	struct strbuf calls = strbuf__over(text, sizeof(text));
	const struct location facts = {
		.pdb = assembly->reference.name,
		.pdb_id = assembly->reference.id.text,
		.method_token = token__make(TABLE_METHOD_DEF, position->row),
		.il_offset = position->range.offset,
		.calls = text,
	};
	struct cursor il = read_il(assembly, position->row);

	if (il_code__takes_permit(il, position->range.offset, position->range.end,
				  assembly->metadata))
		strbuf__add(&calls, TAKES_PERMIT);
	else
		il_code__list_calls(il, position->range.offset, position->range.end,
				    assembly->metadata, &calls);
	free((void *)il.data);
	return pdb__locate(assembly->pdb, facts) ?: location__intern(&facts);
}

const struct location *process_lines__locate_await(struct process_lines *lines,
						   struct clr_modules *modules, uint64_t machine,
						   int32_t state)
{
	struct type_definition type;
	struct il_position position;
	struct cursor il;
	bool found;

	if (!method_table__definition(modules, machine, &type))
		return NULL;
	position =
		(struct il_position){ type.metadata, clr_modules__root(modules, type.module),
				      metadata__find_method(type.metadata, type.row, "MoveNext") };
	il = read_il(find_assembly(lines, &position), position.row);
	found = il_code__find_await(il, state, &position.range.offset);
	free((void *)il.data);
	return found ? process_lines__locate(lines, &position) : NULL;
}
