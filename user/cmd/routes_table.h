/* What `requests -d` adds to the requests in flight: those that were answered, by route. */
#pragma once

#include "user/analyze/traffic_table.h"

struct traffic_table routes_table__make(void);
/* With @shows_idle, also the processes that have had no request. */
void routes_table__print(struct traffic_table *table, bool as_json, bool shows_idle);
