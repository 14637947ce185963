/* The parent's halves of the looks at pending calls and at requests: from chains to events. */
#pragma once

#include "user/heap/look.h"

/* In the name of the method in which a service's Main spends its life. */
#define HOST_WAITS_FOR_SHUTDOWN "HostExtensions.WaitForShutdownAsync"

bool awaits__deliver(struct look_delivery *delivery, struct cursor answer);
bool requests__deliver(struct look_delivery *delivery, struct cursor answer);
bool request_samples__deliver(struct look_delivery *delivery, struct cursor answer);

/* After the last answer of any look. It may send the count of what samples have lost. */
void chain_receiver__end(struct look_delivery *delivery);
