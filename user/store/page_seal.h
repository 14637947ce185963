/*
 * A checksum at the end of each page, in bytes that SQLite leaves alone. Other programs do not keep
 * it up, so the first page also tells whether one of them has changed the file.
 */
#pragma once

#include "base/util.h"

/* No more than a page of memory, which a signal cannot stop the kernel from writing whole. */
#define DATABASE_PAGE_SIZE 4096
#define PAGE_SEAL_SIZE 12
#define HEADER_PAGE 1 /* pages count from 1 */

void page_seal__set(uint8_t page[DATABASE_PAGE_SIZE], uint32_t number);
bool page_seal__holds(const uint8_t page[DATABASE_PAGE_SIZE], uint32_t number);
/* Whether every page of the file should hold its seal. */
bool page_seal__applies(const uint8_t first_page[DATABASE_PAGE_SIZE]);
