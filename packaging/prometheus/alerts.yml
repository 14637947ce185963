# Alerts on what `clrbpf serve` exports. docs/serve.md says how to load them.
#
# pid!="" keeps out what apps export themselves: OpenTelemetry uses many of the same names, and has
# no such label. Exits have no pid, and no namesake.
groups:
  - name: dotnet
    rules:
      - alert: DotnetTimeInGC
        expr: rate(dotnet_gc_pause_time_seconds_total{pid!=""}[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} is paused for GC {{ $value | humanizePercentage }} of the time"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      - alert: DotnetLongGCPause
        expr: |
          increase(dotnet_gc_pause_duration_seconds_count{pid!=""}[5m])
            - ignoring (le) increase(dotnet_gc_pause_duration_seconds_bucket{pid!="", le=~"1|1.0"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} was paused for over a second"
          next_step: "Open the flight recorder's latest recording with clrbpf triage -i"

      - alert: DotnetPausesStretchedByCPU
        expr: |
          sum without (cause) (
            rate(dotnet_gc_pause_cause_seconds_total{pid!="", cause=~"cpu_wait|throttled"}[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GC pauses of {{ $labels.app }} are waiting for a CPU or for its quota"
          next_step: "sudo clrbpf gc --explain -p {{ $labels.pid }}"

      - alert: DotnetExceptionStorm
        expr: rate(dotnet_exceptions_total{pid!=""}[5m]) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} throws {{ $labels.error_type }} {{ $value | humanize }} times a second"
          next_step: "sudo clrbpf exceptions -p {{ $labels.pid }}"

      - alert: DotnetLockContention
        expr: rate(dotnet_monitor_lock_wait_time_seconds_total{pid!=""}[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average {{ $value | humanize }} threads of {{ $labels.app }} wait for a lock"
          next_step: "sudo clrbpf locks -p {{ $labels.pid }}"

      - alert: DotnetDeadlock
        expr: dotnet_deadlocked_threads{pid!=""} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} threads of {{ $labels.app }} wait for each other's locks"
          next_step: "sudo clrbpf stack -p {{ $labels.pid }}"

      - alert: DotnetNearMemoryLimit
        expr: |
          dotnet_cgroup_memory_working_set_bytes{pid!=""}
            / dotnet_cgroup_memory_limit_bytes{pid!=""} > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} uses {{ $value | humanizePercentage }} of its memory limit"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      # The lowest value, since garbage may fill the heap between collections.
      - alert: DotnetNearHeapLimit
        expr: |
          min_over_time(dotnet_gc_heap_bytes{pid!=""}[10m])
            / dotnet_gc_heap_limit_bytes{pid!=""} > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The heap of {{ $labels.app }} stays at {{ $value | humanizePercentage }} of the GC's limit"
          next_step: "sudo clrbpf heap -p {{ $labels.pid }}"

      - alert: DotnetNearFileLimit
        expr: dotnet_process_open_files{pid!=""} / dotnet_process_open_files_limit{pid!=""} > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} has {{ $value | humanizePercentage }} of the files open that it may"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      # These three compare the lowest values of two half hours. A start or a single step raises
      # that for half an hour only, which `for` outlasts.
      - alert: DotnetHeapKeepsGrowing
        expr: |
          min_over_time(dotnet_gc_heap_bytes{pid!=""}[30m])
            - min_over_time(dotnet_gc_heap_bytes{pid!=""}[30m] offset 30m) > 50e6
            and ignoring (gc_heap_generation)
              increase(dotnet_gc_collections_total{pid!="", gc_heap_generation="gen2"}[1h]) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The heap of {{ $labels.app }} grows by {{ $value | humanize }}B every half hour, despite full GCs"
          next_step: "sudo clrbpf heap -p {{ $labels.pid }}"

      - alert: DotnetTimersKeepGrowing
        expr: |
          min_over_time(dotnet_timers{pid!=""}[30m])
            - min_over_time(dotnet_timers{pid!=""}[30m] offset 30m) > 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} gains {{ $value | humanize }} timers every half hour"
          next_step: "sudo clrbpf heap -p {{ $labels.pid }}"

      - alert: DotnetOpenFilesKeepGrowing
        expr: |
          min_over_time(dotnet_process_open_files{pid!=""}[30m])
            - min_over_time(dotnet_process_open_files{pid!=""}[30m] offset 30m) > 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} gains {{ $value | humanize }} open files or sockets every half hour"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      - alert: DotnetFinalizersBehind
        expr: dotnet_gc_finalizer_queue_length{pid!=""} > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} dead objects of {{ $labels.app }} wait for their finalizer"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      - alert: DotnetThreadPoolBacklog
        expr: dotnet_thread_pool_queue_length{pid!=""} > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} work items of {{ $labels.app }} wait for a thread"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      - alert: DotnetRequestsPilingUp
        expr: |
          dotnet_http_requests_in_flight{pid!=""} > 100
            > 5 * avg_over_time(dotnet_http_requests_in_flight{pid!=""}[1h] offset 30m)
            and dotnet_http_requests_in_flight{pid!=""} offset 90m
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} has {{ $value | humanize }} requests in flight, five times as many as usual"
          next_step: "sudo clrbpf requests -p {{ $labels.pid }}"

      # The second half catches an app that is born and dies between two scrapes.
      - alert: DotnetCrashed
        expr: |
          increase(dotnet_process_exits_total{reason=~"exception|signal|oom_kill"}[5m]) > 0
            or (dotnet_process_exits_total{reason=~"exception|signal|oom_kill"} > 0
                  unless dotnet_process_exits_total offset 5m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }} crashed ({{ $labels.reason }})"
          next_step: "Open the flight recorder's latest recording with clrbpf triage -i"

  # These need `serve --with` routes, requests, peers or awaits, and are silent otherwise.
  - name: dotnet-traffic
    rules:
      - alert: DotnetServerErrors
        expr: |
          rate(dotnet_http_server_errors_total{pid!=""}[5m])
            / rate(dotnet_http_requests_total{pid!=""}[5m]) > 0.05
            and rate(dotnet_http_requests_total{pid!=""}[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} fails {{ $value | humanizePercentage }} of requests to {{ $labels.http_route }}{{ with $labels.server_port }}port {{ . }}{{ end }}"
          next_step: "sudo clrbpf requests -p {{ $labels.pid }}"

      - alert: DotnetSlowRequests
        expr: |
          1 - rate(dotnet_http_request_duration_seconds_bucket{pid!="", le=~"1|1.0"}[5m])
            / ignoring (le) rate(dotnet_http_request_duration_seconds_count{pid!=""}[5m]) > 0.1
            and ignoring (le) rate(dotnet_http_request_duration_seconds_count{pid!=""}[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} takes over a second for {{ $value | humanizePercentage }} of requests to {{ $labels.http_route }}{{ with $labels.server_port }}port {{ . }}{{ end }}"
          next_step: "sudo clrbpf requests -p {{ $labels.pid }}"

      # A WebSocket or a stream is in flight while it is open: leave out the apps that have them.
      - alert: DotnetRequestStuck
        expr: dotnet_http_oldest_request_age_seconds{pid!=""} > 300
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "A request to {{ $labels.app }} has been in flight for {{ $value | humanizeDuration }}"
          next_step: "sudo clrbpf requests -p {{ $labels.pid }}"

      - alert: DotnetPeerFailing
        expr: |
          rate(dotnet_peer_failed_connects_total{pid!=""}[5m]) > 0.1
            or rate(dotnet_peer_dropped_calls_total{pid!=""}[5m]) > 0.1
            or rate(dotnet_peer_given_up_calls_total{pid!=""}[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Calls from {{ $labels.app }} to {{ $labels.peer }} fail or go unanswered"
          next_step: "sudo clrbpf peers -p {{ $labels.pid }}"

      - alert: DotnetPeerSlow
        expr: |
          1 - rate(dotnet_peer_answer_duration_seconds_bucket{pid!="", le=~"1|1.0"}[5m])
            / ignoring (le) rate(dotnet_peer_answer_duration_seconds_count{pid!=""}[5m]) > 0.1
            and ignoring (le) rate(dotnet_peer_answer_duration_seconds_count{pid!=""}[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.peer }} takes over a second for {{ $value | humanizePercentage }} of the calls of {{ $labels.app }}"
          next_step: "sudo clrbpf peers -p {{ $labels.pid }}"

      - alert: DotnetConnectionsNotClosed
        expr: dotnet_peer_close_wait_connections{pid!=""} > 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} keeps {{ $value }} connections that {{ $labels.peer }} has closed"
          next_step: "sudo clrbpf peers -p {{ $labels.pid }}"

      - alert: DotnetAsyncCallsPilingUp
        expr: dotnet_async_method_calls_pending{pid!=""} > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} calls of {{ $labels.app }} wait in {{ $labels.method }}"
          next_step: "sudo clrbpf awaits -p {{ $labels.pid }}"

  - name: clrbpf
    rules:
      - alert: ClrbpfDown
        expr: up == 0 and on (job, instance) max_over_time(clrbpf_build_info[1h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "clrbpf on {{ $labels.instance }} does not answer"

      - alert: ClrbpfLosingEvents
        expr: rate(clrbpf_lost_events_total{what!~".* stacks"}[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "clrbpf on {{ $labels.instance }} keeps losing {{ $labels.what }}; histograms run low"

      - alert: ClrbpfPushFailing
        expr: |
          rate(clrbpf_push_failures_total[5m]) > 0
            or sum without (result) (rate(clrbpf_push_profiles_total{result!="sent"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Profiles from {{ $labels.instance }} are not reaching Pyroscope"

      - alert: ClrbpfRecordingFailed
        expr: increase(clrbpf_recordings_total{result="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The flight recorder on {{ $labels.instance }} could not save a recording"
