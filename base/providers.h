/* The event providers that the runtime's native code creates. Any other is an EventSource. */
#pragma once

#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
/* EventPipe's own, such as its sample profiler. */
#define EVENT_PIPE_PROVIDER_PREFIX "Microsoft-DotNETCore-"
