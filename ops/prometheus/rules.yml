# Each alert has an entry in the run-book, docs/monitoring.md.
groups:
  - name: thresher-flow
    rules:
      - alert: ThresherNodeDown
        expr: up{job=~"thresher.*"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # Down the chain, a node has nothing to do while those before it keep up. So ask the whole farm.
      - alert: ThresherNoFrames
        expr: sum by (job) (rate(thresher_frames_total{role!="collector"}[30s])) == 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "No node of {{ $labels.job }} is judging frames"

      - alert: ThresherDataLost
        expr: increase(thresher_lost_chunks_total[5m]) + increase(thresher_conflicting_chunks_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has met lost or conflicting chunks"

      - alert: ThresherDamagedData
        expr: >
          increase(thresher_damaged_chunks_total{role!="collector"}[5m])
          + ignoring (verdict) increase(thresher_frames_total{verdict="damaged"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has met damaged frames or chunks"

      - alert: ThresherRingFilling
        expr: avg_over_time(thresher_ring_fill_ratio{role="node"}[30s]) > 0.8
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The ring of {{ $labels.instance }} is {{ $value | humanizePercentage }} full"

      - alert: ThresherLinkDown
        expr: thresher_link_state{state!="up"} == 1
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "The link from {{ $labels.instance }} to {{ $labels.address }} is {{ $labels.state }}"

      - alert: ThresherDiskFilling
        expr: thresher_disk_free_bytes < 5e9 or predict_linear(thresher_disk_free_bytes[30m], 4 * 3600) < 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }} on {{ $labels.instance }} has under 5 GB or under 4 hours left"

      - alert: ThresherMixedConfigurations
        expr: count by (job) (count by (job, settings_hash) (thresher_config_info)) > 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} runs with {{ $value }} different settings"

      - alert: ThresherGpuFallback
        expr: thresher_gpu_fallbacks_total > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has retired a GPU, and does its work on the CPU"

  # All nodes see the same detector, so these ask the whole farm. Without beam the detector looks
  # wrong in every way, so they wait for it.
  - name: thresher-physics
    rules:
      - record: job_layer:thresher_hits_per_frame:ratio
        expr: >
          sum by (job, layer) (rate(thresher_sampled_hits_total[30s]))
          / ignoring (layer) group_left () (sum by (job) (rate(thresher_sampled_frames_total[30s])) > 0)

      # 1e8 muons a second give about 60 hits a frame, and noise under 1.
      - record: job:thresher_hits_per_frame:with_beam
        expr: sum by (job) (job_layer:thresher_hits_per_frame:ratio) >= 6

      - record: job:thresher_positrons:rate30s
        expr: sum by (job) (rate(thresher_physics_positron_momentum_count{role!="collector"}[30s]))

      - record: job:thresher_electrons:rate30s
        expr: sum by (job) (rate(thresher_physics_electron_momentum_count{role!="collector"}[30s]))

      - record: job:thresher_tracks_per_frame:ratio
        expr: >
          (job:thresher_positrons:rate30s + job:thresher_electrons:rate30s)
          / (sum by (job) (rate(thresher_frames_total{role!="collector"}[30s])) > 0)

      # A node that has fallen idle still shows what it last saw.
      - record: instance:thresher_busy:with_beam
        expr: >
          sum by (job, instance) (rate(thresher_sampled_frames_total[30s])) > 0
          and on (job) job:thresher_hits_per_frame:with_beam

      - alert: ThresherBeamOff
        expr: sum by (job) (job_layer:thresher_hits_per_frame:ratio) unless job:thresher_hits_per_frame:with_beam
        for: 30s
        labels: {severity: info}
        annotations:
          summary: "Frames arrive with only {{ $value | printf \"%.1f\" }} hits each"

      - alert: ThresherKeptBytesHigh
        expr: >
          sum by (job) (rate(thresher_kept_bytes_total{role!="collector"}[1m]))
          / sum by (job) (rate(thresher_input_bytes_total{role!="collector"}[1m])) > 0.01
          and job:thresher_hits_per_frame:with_beam
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the bytes are kept"

      - alert: ThresherFewTracks
        expr: >
          job:thresher_tracks_per_frame:ratio / job:thresher_hits_per_frame:with_beam < 0.04
          unless on (job) thresher_config_info{method="none"}
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The filter is blind: it finds {{ $value | printf \"%.3f\" }} tracks a hit"

      - alert: ThresherWrongChargeRatio
        expr: >
          job:thresher_electrons:rate30s / job:thresher_positrons:rate30s > 1.5
          and job:thresher_hits_per_frame:with_beam
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The filter is blind: it finds {{ $value | printf \"%.1f\" }} electrons a positron"

      - alert: ThresherSilentLayer
        expr: >
          job_layer:thresher_hits_per_frame:ratio
          / ignoring (layer) group_left job:thresher_hits_per_frame:with_beam < 0.02
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Layer {{ $labels.layer }} has next to no hits"

      - alert: ThresherDeadRegion
        expr: max by (job, layer) (thresher_dead_cells and on (job, instance) instance:thresher_busy:with_beam) >= 10
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "Layer {{ $labels.layer }} has {{ $value }} dead cells"

      - alert: ThresherHotRegion
        expr: max by (job, layer) (thresher_hot_cells and on (job, instance) instance:thresher_busy:with_beam) > 0
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "Layer {{ $labels.layer }} has {{ $value }} hot cells"

      # Counts a frame follow the beam rate, which may differ from the reference's on purpose.
      - alert: ThresherUnlikeReference
        expr: >
          max by (job, plot) (
            thresher_reference_distance{plot!~"hits_layer.*|seeds|tracks"}
            and on (job, instance) instance:thresher_busy:with_beam
          ) > 0.05
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.plot }} departs from the reference"

      - alert: ThresherMomentumEdgeShifted
        expr: >
          max by (job) (
            abs(thresher_momentum_edge_shift_mev) and on (job, instance) instance:thresher_busy:with_beam
          ) > 1
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "The momentum edge is {{ $value | printf \"%.1f\" }} MeV from that of the reference"
