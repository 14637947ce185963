/* GET /healthz */
#pragma once

#include "user/serve/http.h"

void healthz__route(struct http *http);
