# Example Prometheus rules for the /metrics of "hostwave serve". Set the ages to suit your schedules.
groups:
  - name: hostwave
    rules:
      - alert: HostwaveJobHasNotSucceeded
        expr: >-
          time() - hostwave_job_last_success_timestamp_seconds > 8 * 86400
          and hostwave_job_next_start_timestamp_seconds > 0
        for: 1h
        annotations:
          summary: "{{ $labels.saved_job }} has not succeeded on all of its hosts for eight days"
      - alert: HostwaveJobMissed
        expr: time() - hostwave_job_last_missed_timestamp_seconds < 86400
        annotations:
          summary: "{{ $labels.saved_job }} missed a start; hostwave audit says why"
      - alert: HostwaveDrift
        expr: hostwave_job_last_success_changed_hosts{saved_job=~".*drift.*"} > 0
        annotations:
          summary: "{{ $value }} hosts differ from {{ $labels.saved_job }}"
      - alert: HostwaveNoWorker
        expr: sum(hostwave_workers) == 0 or absent(hostwave_workers)
        for: 5m
        annotations:
          summary: No worker is alive, or no server answers
      - alert: HostwaveQueueIsLate
        expr: hostwave_queue_lag_seconds > 120
        for: 10m
        annotations:
          summary: "Workers of zone {{ $labels.zone }} do not keep up"
