#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);

static const char *corpus;

__attribute__((weak)) void fuzz__seeds(void)
{
}

void fuzz__add_seed(const void *data, size_t size)
{
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%u", corpus, count++);
	file = fopen(path, "we");
	fuzz__check(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void fuzz__add_text_seed(const char *text)
{
	fuzz__add_seed(text, strlen(text));
}

char *fuzz__string(const uint8_t *data, size_t size)
{
	char *text = calloc(size + 1, 1);

	fuzz__check(text);
	return memcpy(text, data, size);
}

int fuzz__file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	fuzz__check(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}

/* libFuzzer calls this before it reads its corpus, the folder that is its last argument. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	char folder[PATH_MAX];

	corpus = (*argv)[*argc - 1];
	snprintf(folder, sizeof(folder), "%s/.", corpus);
	if (access(folder, W_OK) == 0)
		fuzz__seeds();
	return 0;
}
