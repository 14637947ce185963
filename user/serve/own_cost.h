#pragma once

#include <stdio.h>

/* Writes the metrics of clrbpf itself: its version, CPU, memory, descriptors and BPF time. */
void own_cost__write(FILE *out);
