# promtool test rules rules.test.yml
# Each farm below, named by its job, has some faults. A test lists every alert that then fires.
rule_files: [rules.yml]
evaluation_interval: 10s
group_eval_order: [thresher-flow, thresher-physics]

tests:
  - name: faults in the flow of data
    interval: 10s
    input_series:
      - {series: 'up{job="thresher", instance="a"}', values: 1x60}
      - {series: 'up{job="thresher-down", instance="a"}', values: 1x30 0x30}
      - {series: 'up{job="another-service", instance="a"}', values: 0x60}
      # An idle node in a busy farm is healthy.
      - {series: 'thresher_frames_total{job="thresher", instance="a", verdict="dropped"}', values: 0+1000x60}
      - {series: 'thresher_frames_total{job="thresher", instance="b", verdict="dropped"}', values: 0x60}
      - {series: 'thresher_frames_total{job="idle", verdict="dropped"}', values: 0+1000x30 30000x30}
      # Losses from before the last five minutes are history.
      - {series: 'thresher_lost_chunks_total{job="thresher"}', values: 0 3x59}
      - {series: 'thresher_conflicting_chunks_total{job="thresher"}', values: 0x60}
      - {series: 'thresher_lost_chunks_total{job="lost"}', values: 0x50 1x10}
      - {series: 'thresher_conflicting_chunks_total{job="lost"}', values: 0x60}
      - {series: 'thresher_damaged_chunks_total{job="damaged"}', values: 0x60}
      - {series: 'thresher_frames_total{job="damaged", verdict="damaged"}', values: 0+1x60}
      - {series: 'thresher_ring_fill_ratio{job="thresher", role="node"}', values: 0.1x55 1 0.1x5}
      - {series: 'thresher_ring_fill_ratio{job="full", role="node"}', values: 0.9x60}
      - {series: 'thresher_link_state{job="thresher", state="up"}', values: 1x60}
      - {series: 'thresher_link_state{job="thresher", state="down"}', values: 0x60}
      - {series: 'thresher_link_state{job="cut", state="stalled"}', values: 1x60}
      - {series: 'thresher_disk_free_bytes{job="thresher"}', values: 1e13-1e8x60}
      - {series: 'thresher_disk_free_bytes{job="small"}', values: 1e9x60}
      - {series: 'thresher_disk_free_bytes{job="filling"}', values: 1e12-1e9x60}
      - {series: 'thresher_config_info{job="thresher", instance="a", settings_hash="1"}', values: 1x60}
      - {series: 'thresher_config_info{job="thresher", instance="b", settings_hash="1"}', values: 1x60}
      - {series: 'thresher_config_info{job="mixed", instance="a", settings_hash="1"}', values: 1x60}
      - {series: 'thresher_config_info{job="mixed", instance="b", settings_hash="2"}', values: 1x60}
      - {series: 'thresher_gpu_fallbacks_total{job="thresher"}', values: 0x60}
      - {series: 'thresher_gpu_fallbacks_total{job="gpu"}', values: 1x60}
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{job="thresher-down", alertname="ThresherNodeDown"}', value: 1}
          - {labels: '{job="idle", alertname="ThresherNoFrames"}', value: 1}
          - {labels: '{job="lost", alertname="ThresherDataLost"}', value: 1}
          - {labels: '{job="damaged", alertname="ThresherDamagedData"}', value: 1}
          - {labels: '{job="full", alertname="ThresherRingFilling"}', value: 1}
          - {labels: '{job="cut", alertname="ThresherLinkDown"}', value: 1}
          - {labels: '{job="small", alertname="ThresherDiskFilling"}', value: 1}
          - {labels: '{job="filling", alertname="ThresherDiskFilling"}', value: 1}
          - {labels: '{job="mixed", alertname="ThresherMixedConfigurations"}', value: 1}
          - {labels: '{job="gpu", alertname="ThresherGpuFallback"}', value: 1}

  - name: faults in the physics count with beam, and not without
    interval: 10s
    input_series:
      # The beam goes off after five minutes. Layer 1 has never had a hit.
      - {series: 'thresher_sampled_frames_total{job="j"}', values: 0+100x60}
      - {series: 'thresher_sampled_hits_total{job="j", layer="0"}', values: 0+6000x30 180040+40x30}
      - {series: 'thresher_sampled_hits_total{job="j", layer="1"}', values: 0x60}
      - {series: 'thresher_frames_total{job="j", verdict="dropped"}', values: 0+1000x60}
      - {series: 'thresher_input_bytes_total{job="j"}', values: 0+1000x60}
      - {series: 'thresher_kept_bytes_total{job="j"}', values: 0+11x60}
      - {series: 'thresher_physics_positron_momentum_count{job="j"}', values: 0+100x60}
      - {series: 'thresher_physics_electron_momentum_count{job="j"}', values: 0+400x60}
      - {series: 'thresher_dead_cells{job="j", layer="0"}', values: 40x60}
      - {series: 'thresher_hot_cells{job="j", layer="0"}', values: 1x60}
      - {series: 'thresher_reference_distance{job="j", plot="track_chi2"}', values: 0.2x60}
      - {series: 'thresher_reference_distance{job="j", plot="seeds"}', values: 0.2x60}
      - {series: 'thresher_momentum_edge_shift_mev{job="j"}', values: -2x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="ThresherKeptBytesHigh"}', value: 1}
          - {labels: '{alertname="ThresherFewTracks"}', value: 1}
          - {labels: '{alertname="ThresherWrongChargeRatio"}', value: 1}
          - {labels: '{alertname="ThresherSilentLayer"}', value: 1}
          - {labels: '{alertname="ThresherDeadRegion"}', value: 1}
          - {labels: '{alertname="ThresherHotRegion"}', value: 1}
          - {labels: '{alertname="ThresherUnlikeReference"}', value: 1}
          - {labels: '{alertname="ThresherMomentumEdgeShifted"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="ThresherBeamOff"}', value: 1}

  - name: a commissioning run needs no tracks
    interval: 10s
    input_series:
      - {series: 'thresher_config_info{job="j", method="none"}', values: 1x30}
      - {series: 'thresher_sampled_frames_total{job="j"}', values: 0+100x30}
      - {series: 'thresher_sampled_hits_total{job="j", layer="0"}', values: 0+6000x30}
      - {series: 'thresher_frames_total{job="j", verdict="dropped"}', values: 0+1000x30}
      - {series: 'thresher_physics_positron_momentum_count{job="j"}', values: 0x30}
      - {series: 'thresher_physics_electron_momentum_count{job="j"}', values: 0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m, exp_samples: []}
