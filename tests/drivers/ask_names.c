/*
 * ask_names PID: answers one line on stdout for each request on stdin.
 *
 *   find ADDRESS [NS]    the kind, start, size, tier, module and name of the code there
 *   spell TEXT           a name from a perf map, as clrbpf spells it
 *   note                 notes the mapped images
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/maps.h"
#include "base/text.h"
#include "clr/metadata/method_name.h"
#include "user/proc/dotnet_process.h"
#include "user/stack/managed_names.h"

static void find(struct managed_names *names, const char *request)
{
	static const char *const kinds[] = { "jitted", "ready_to_run", "stub" };
	char *rest;
	uint64_t address = strtoull(request, &rest, 16);
	int64_t ns = *rest ? strtoll(rest, NULL, 10) : clock__monotonic();
	const struct managed_code *code = managed_names__find(names, address, ns);

	if (code)
		printf("%s\t%" PRIx64 "\t%" PRIx64 "\t%s\t%s\t%s\n", kinds[code->kind], code->start,
		       code->size, code->tier ?: "", code->module, code->name ?: "");
	else
		puts("none\t0\t0\t\t\t");
}

static void spell(const char *text)
{
	char name[METHOD_NAME_SIZE] = "";
	struct method_text method;
	const char *tier;

	if (method_text__parse(&method, text, &tier))
		method_name__spell(method.type, method.name, method.signature, name, sizeof(name));
	puts(name);
}

int main(int argc, char **argv)
{
	struct dotnet_process process;
	struct managed_names *names;
	char *line = NULL;
	size_t size;

	if (argc != 2 || !dotnet_process__open(&process, (pid_t)strtol(argv[1], NULL, 10)))
		return 1;
	names = managed_names__new(process.pid, process.clr);
	while (getline(&line, &size, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (text__starts_with(line, "find ")) {
			find(names, line + strlen("find "));
		} else if (text__starts_with(line, "spell ")) {
			spell(line + strlen("spell "));
		} else {
			managed_names__note_images(names);
			puts("noted");
		}
		fflush(stdout);
	}
	free(line);
	managed_names__free(names);
	dotnet_process__close(&process);
	return 0;
}
