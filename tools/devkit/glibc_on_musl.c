/* What glibc's builds of libstdc++ and libgcc need beyond musl, for which Debian has neither. */
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

/* The start of glibc's struct dl_find_object. */
struct found_object {
	unsigned long long flags;
	void *start, *end, *link_map, *eh_frame_hdr;
};

struct search {
	uintptr_t address;
	struct found_object *found;
};

static int visit(struct dl_phdr_info *object, size_t size, void *context)
{
	struct search *search = context;
	int holds_it = 0;

	(void)size;
	*search->found = (struct found_object){ 0 };
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		holds_it |=
			segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
		if (segment->p_type == PT_GNU_EH_FRAME)
			search->found->eh_frame_hdr = (void *)start;
	}
	return holds_it;
}

int find_object(void *address, struct found_object *found) __asm__("_dl_find_object");

int find_object(void *address, struct found_object *found)
{
	return dl_iterate_phdr(visit, &(struct search){ (uintptr_t)address, found }) ? 0 : -1;
}

/* The destructor of a C++ thread_local. */
struct destructor {
	void (*run)(void *);
	void *object;
	struct destructor *earlier;
};

static pthread_key_t destructors;

static void run_destructors(void *latest)
{
	for (struct destructor *next, *destructor = latest; destructor; destructor = next) {
		next = destructor->earlier;
		destructor->run(destructor->object);
		free(destructor);
	}
}

__attribute__((constructor)) static void make_key(void)
{
	pthread_key_create(&destructors, run_destructors);
}

int at_thread_exit(void (*run)(void *), void *object) __asm__("__cxa_thread_atexit_impl");

int at_thread_exit(void (*run)(void *), void *object)
{
	struct destructor *destructor = malloc(sizeof(*destructor));

	if (!destructor)
		return -1;
	*destructor = (struct destructor){ run, object, pthread_getspecific(destructors) };
	return pthread_setspecific(destructors, destructor);
}
