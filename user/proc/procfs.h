/* The small files of one process. @proc_fd is its folder in /proc, or a copy of one in a test. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

#define THREAD_NAME_SIZE 16

/* From "status". What the file lacks is UNKNOWN. */
struct proc_status {
	int64_t thread_group, parent, ns_pid, uid, threads;
	int64_t rss_bytes, anon_bytes, file_bytes, shmem_bytes;
	int64_t switches; /* times that this thread has left a CPU */
	bool is_running;
};

/* From "stat". */
struct proc_stat {
	int64_t major_faults;
	int64_t start_ticks;
};

/* A whole file below @folder_fd, with a NUL after it. Returns its length or a negative errno. */
ssize_t procfs__read(int folder_fd, const char *name, char *buffer, size_t size);

/* The number that @text starts with, after blanks, or UNKNOWN. */
int64_t procfs__number(const char *text);
/* The number after @key on the line that starts with it, or UNKNOWN. */
int64_t procfs__value(const char *text, const char *key);

void proc_status__parse(struct proc_status *status, const char *text);
bool proc_stat__parse(struct proc_stat *stat, const char *text);
bool proc_status__read(struct proc_status *status, int proc_fd);
bool proc_status__read_thread(struct proc_status *status, int proc_fd, pid_t tid);
bool proc_stat__read(struct proc_stat *stat, int proc_fd);

/* Visits the numbered entries of a folder, such as "task", until @visit returns false. */
void procfs__each_id(int folder_fd, const char *name, bool (*visit)(void *context, pid_t id),
		     void *context);

bool procfs__thread_name(int proc_fd, pid_t tid, char name[THREAD_NAME_SIZE]);
/* As the thread itself sees it, in its own PID namespace; 0 if it has gone. */
pid_t procfs__own_tid(int proc_fd, pid_t tid);

struct blocked_at {
	uint64_t stack_pointer, instruction;
};

/* All zeroes while the thread runs. */
struct blocked_at procfs__blocked_at(int proc_fd, pid_t tid);
