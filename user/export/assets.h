/* The files of web/, built into the program. */
#pragma once

/* The text of one, by its path below web/. It must exist. */
const char *asset__text(const char *name);
