# Alerts on what `clrbpf serve` exports. docs/serve.md says how to load them.
groups:
  - name: dotnet
    rules:
      - alert: DotnetTimeInGC
        expr: rate(dotnet_gc_pause_time_seconds_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} is paused for GC {{ $value | humanizePercentage }} of the time"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

      - alert: DotnetLongGCPause
        expr: |
          increase(dotnet_gc_pause_duration_seconds_count[5m])
            - ignoring (le) increase(dotnet_gc_pause_duration_seconds_bucket{le=~"1|1.0"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} was paused for over a second"
          next_step: "Open the flight recorder's latest recording with clrbpf triage -i"

      - alert: DotnetPausesStretchedByCPU
        expr: |
          sum without (cause) (
            rate(dotnet_gc_pause_cause_seconds_total{cause=~"cpu_wait|throttled"}[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "GC pauses of {{ $labels.app }} are waiting for a CPU or for its quota"
          next_step: "sudo clrbpf gc --explain -p {{ $labels.pid }}"

      - alert: DotnetExceptionStorm
        expr: rate(dotnet_exceptions_total[5m]) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} throws {{ $labels.error_type }} {{ $value | humanize }} times a second"
          next_step: "sudo clrbpf exceptions -p {{ $labels.pid }}"

      - alert: DotnetLockContention
        expr: rate(dotnet_monitor_lock_wait_time_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average {{ $value | humanize }} threads of {{ $labels.app }} wait for a lock"
          next_step: "sudo clrbpf locks -p {{ $labels.pid }}"

      - alert: DotnetDeadlock
        expr: dotnet_deadlocked_threads > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} threads of {{ $labels.app }} wait for each other's locks"
          next_step: "sudo clrbpf stack -p {{ $labels.pid }}"

      - alert: DotnetNearMemoryLimit
        expr: dotnet_cgroup_memory_working_set_bytes / dotnet_cgroup_memory_limit_bytes > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} uses {{ $value | humanizePercentage }} of its memory limit"
          next_step: "sudo clrbpf triage -p {{ $labels.pid }}"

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
