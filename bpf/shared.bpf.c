/* The variables that the other programs share. */
#include "bpf/target.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct wire_config config;
struct wire_control control;
struct wire_target targets[TARGET_LIMIT];
