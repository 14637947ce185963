#pragma once

#include "user/cmd/session.h"

/* events --list: what can be had from the runtimes of the selected processes. Returns the status.
 */
int event_list__print(const struct session_options *options);
