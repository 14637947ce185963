/* The files of web/, built into the program. */
#pragma once

/* The text of one, by its path below web/. The name must be in the list in assets.c. */
const char *asset__text(const char *name);
