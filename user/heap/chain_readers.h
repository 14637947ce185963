/* The workers' halves of the looks at pending calls and at requests. */
#pragma once

#include "user/heap/look.h"

const char *awaits__read(const struct look_reader *reader);
const char *requests__read(const struct look_reader *reader);
/* Answers with sample after sample, until its time is up. */
const char *request_samples__read(const struct look_reader *reader);
