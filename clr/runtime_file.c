#include "clr/runtime_file.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "clr/aot/image.h"

#define VERSION_STAMP "@(#)Version "
#define PRERELEASE_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"
/* Before .NET 5 the stamp has the version of the .NET Framework; a private build's says 42. */
#define FIRST_STAMPED_MAJOR 5
#define PRIVATE_BUILD_MAJOR 42

/* The linker's name for our own ELF header. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

int runtime_file__native_machine(void)
{
	return own_header.e_machine;
}

/* Copies as much as fits of the first text in @data that starts with @prefix. */
static bool find_text(struct cursor data, const char *prefix, char *text, size_t size)
{
	const uint8_t *at = data.size ? memmem(data.data, data.size, prefix, strlen(prefix)) : NULL;
	size_t length;

	if (!at)
		return false;
	length = MIN(size - 1, data.size - (at - data.data));
	memcpy(text, at, length);
	text[length] = '\0';
	return true;
}

/* Reads "8.0.1525." as three numbers. */
static bool parse_file_version(const char *text, int64_t parts[3])
{
	for (int i = 0; i < 3; i++) {
		size_t digits = strspn(text, "0123456789");

		if (!digits || digits > 5 || text[digits] != '.')
			return false;
		parts[i] = strtol(text, NULL, 10);
		text += digits + 1;
	}
	return true;
}

/*
 * The stamp holds the file version, whose third part is the patch level followed by two digits of
 * the year: 8.0.1525 is 8.0.15. It cannot tell a preview from its release, so for patch 0 the
 * product version is looked up among the constants.
 */
void runtime_file__find_version(struct cursor data, struct cursor constants,
				char version[RUNTIME_VERSION_SIZE])
{
	char stamp[48], prerelease[16];
	int64_t parts[3];

	version[0] = '\0';
	if (!find_text(data, VERSION_STAMP, stamp, sizeof(stamp)) &&
	    !find_text(constants, VERSION_STAMP, stamp, sizeof(stamp)))
		return;
	if (!parse_file_version(stamp + strlen(VERSION_STAMP), parts) ||
	    parts[0] < FIRST_STAMPED_MAJOR || parts[0] == PRIVATE_BUILD_MAJOR)
		return;

	snprintf(prerelease, sizeof(prerelease), "%d.%d.0-", (int)parts[0], (int)parts[1]);
	if (parts[2] < 100 && find_text(constants, prerelease, version, RUNTIME_VERSION_SIZE))
		version[strspn(version, PRERELEASE_CHARACTERS)] = '\0';
	else
		snprintf(version, RUNTIME_VERSION_SIZE, "%d.%d.%d", (int)parts[0], (int)parts[1],
			 (int)parts[2] / 100);
}

static struct cursor section_bytes(struct elf_file *elf, const char *name)
{
	struct elf_section section;

	return elf_file__section(elf, name, &section) ? section.bytes : cursor__over(NULL, 0);
}

static bool exports(const struct elf_file *elf, const char *name)
{
	return elf_file__export(elf, name, NULL);
}

static bool find_flavor(const struct elf_file *elf, enum runtime_flavor *flavor)
{
	GElf_Shdr header;

	/* Mono first: the build of it that ships with .NET offers CoreCLR's hosting API too. */
	if (exports(elf, "mono_jit_init_version") || exports(elf, "mono_jit_init"))
		*flavor = RUNTIME_MONO;
	else if (elf_file__section_header(elf, AOT_CODE_SECTION, &header) ||
		 exports(elf, "DotNetRuntimeDebugHeader"))
		*flavor = RUNTIME_NATIVE_AOT;
	/* A single-file host keeps the hosting API to itself, and exports the second. */
	else if (exports(elf, "coreclr_initialize") || exports(elf, "DotNetRuntimeInfo"))
		*flavor = elf_file__machine(elf) == runtime_file__native_machine()
				  ? RUNTIME_CORECLR
				  : RUNTIME_FOREIGN;
	else
		return false;
	return true;
}

/* The address of the first of @names, a list that ends in NULL, among the constants; or 0. */
static uint64_t find_name(const struct elf_section *constants, const char *const *names)
{
	for (; *names && constants->bytes.size; names++) {
		const uint8_t *at = memmem(constants->bytes.data, constants->bytes.size, *names,
					   strlen(*names) + 1);

		if (at)
			return constants->address + (at - constants->bytes.data);
	}
	return 0;
}

static void find_symbols(struct elf_file *elf, struct runtime_symbols *symbols)
{
	static const char *const exception_count[] = { "GetExceptionCount", NULL };
	static const char *const lock_count[] = { "ObjectNative_GetMonitorLockContentionCount",
						  "Monitor_GetLockContentionCount",
						  "GetLockContentionCount", NULL };
	struct elf_section constants;
	GElf_Shdr tables;

	elf_file__export_extent(elf, "g_dacTable", &symbols->dac_table, &symbols->dac_table_size);
	elf_file__export(elf, "DotNetRuntimeContractDescriptor", &symbols->contract_descriptor);
	if (!elf_file__section(elf, ".rodata", &constants) ||
	    !elf_file__section_header(elf, ".data.rel.ro", &tables))
		return;
	symbols->call_tables = tables.sh_addr;
	symbols->call_tables_size = tables.sh_size;
	symbols->exception_count_name = find_name(&constants, exception_count);
	symbols->lock_count_name = find_name(&constants, lock_count);
}

/* Only the major version is known, by the form of its tables. */
static void describe_native_aot(struct runtime_file *runtime, struct elf_file *elf)
{
	struct aot_image image = aot_image__of(elf);
	int version = aot_image__version(&image);

	elf_file__export(elf, "DotNetRuntimeDebugHeader", &runtime->symbols.debug_header);
	if (version)
		snprintf(runtime->version, sizeof(runtime->version), "%d", version);
}

bool runtime_file__identify(struct runtime_file *runtime, struct elf_file *elf)
{
	*runtime = (struct runtime_file){ .machine = elf_file__machine(elf) };
	if (!find_flavor(elf, &runtime->flavor))
		return false;
	elf_file__build_id(elf, runtime->build_id);
	if (runtime->flavor == RUNTIME_CORECLR)
		find_symbols(elf, &runtime->symbols);
	if (runtime->flavor == RUNTIME_NATIVE_AOT)
		describe_native_aot(runtime, elf);
	if (runtime->flavor == RUNTIME_CORECLR || runtime->flavor == RUNTIME_FOREIGN)
		runtime_file__find_version(section_bytes(elf, ".data"),
					   section_bytes(elf, ".rodata"), runtime->version);
	return true;
}

bool runtime_file__identify_damaged(struct runtime_file *runtime, const struct elf_file *elf,
				    const char *path)
{
	GElf_Shdr header;

	*runtime = (struct runtime_file){ RUNTIME_CORECLR, elf_file__machine(elf) };
	return strstr(path, "/libcoreclr.so") && !elf_file__section_header(elf, ".dynsym", &header);
}
