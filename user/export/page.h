/* Turns one of the pages in web/, with all that it refers to and its data, into a single file. */
#pragma once

#include "base/json.h"

/* @write_data fills in the members of the object that the page's script is given. */
void page__write(FILE *out, const char *name,
		 void (*write_data)(struct json *json, const void *context), const void *context);
