/* /proc/PID/pagemap: the state of single pages. It reads the page tables, and faults nothing in. */
#pragma once

#include "base/util.h"

/* @fd stays with the address space that it was opened on. All give UNKNOWN once that is gone. */

/* Whether the page at @address is anonymous memory of the process's own, in RAM or in swap. */
int pagemap__is_held(int fd, uint64_t address);
/* How many of @size bytes from @address on come before the first page that is in swap. */
size_t pagemap__before_swap(int fd, uint64_t address, size_t size);
/* How much of that kind is in RAM between two page boundaries. */
int64_t pagemap__resident_bytes(int fd, uint64_t start, uint64_t end);
