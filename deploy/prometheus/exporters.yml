# Written by deploy/grafana/source/dashboards.py from the signal catalogue. See docs/grafana.md.
groups:
  - name: walkdown-exporters
    rules:
      - record: walkdown:exporter_host:info
        expr: |
          topk by (instance) (1, group by (instance, hostname) (label_replace(label_replace(node_uname_info or on (instance) node_boot_time_seconds, "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "nodename", "(.+)")))
      - record: walkdown_gpu_sm_clock_hertz
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_SM_CLOCK != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 1e+06
            or (DCGM_FI_DEV_SM_CLOCK_HERTZ != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (dcgm_sm_clock != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 1e+06, "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_gpu_sm_clock_hertz{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_gpu_temperature_celsius
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_GPU_TEMP != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (DCGM_FI_DEV_GPU_TEMP_CELSIUS != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (dcgm_gpu_temp != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328), "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_gpu_temperature_celsius{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_gpu_power_watts
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_POWER_USAGE != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (DCGM_FI_DEV_BOARD_POWER_WATTS != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (dcgm_power_usage != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328), "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_gpu_power_watts{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_gpu_utilization_ratio
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_GPU_UTIL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 0.01
            or ((DCGM_FI_DEV_GPU_UTIL_RATIO <= 1) or (DCGM_FI_DEV_GPU_UTIL_RATIO <= 100) / 100)
            or (dcgm_gpu_utilization != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 0.01, "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_gpu_utilization_ratio{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_gpu_ecc_uncorrectable_errors_total
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_ECC_DBE_VOL_TOTAL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (dcgm_ecc_dbe_volatile_total != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328), "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_gpu_ecc_uncorrectable_errors_total{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_nvlink_replays_total
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (dcgm_nvlink_replay_error_count_total != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (DCGM_FI_DEV_NVLINK_REPLAY_ERROR_TOTAL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (DCGM_FI_DEV_NVLINK_ERROR_DL_REPLAY != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (DCGM_FI_DEV_NVLINK_REPLAY_TOTAL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328), "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_nvlink_replays_total{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_gpu_nvlink_sent_bytes_per_second
        expr: |
          max by (hostname, gpu, gpu_uuid, slurm_job_id, namespace, pod) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace((DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 500000
            or (DCGM_FI_PROF_NVLINK_TX_BYTES != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328)
            or (DCGM_FI_DEV_NVLINK_THROUGHPUT_TOTAL != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 500000
            or (DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND != 2147483632 != 2147483633 != 2147483634 != 2147483635 < 140737488355328) * 0.5, "hostname", "$1", "instance", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "Hostname", "(.+)"), "gpu_uuid", "$1", "uuid", "(.+)"), "gpu_uuid", "$1", "UUID", "(.+)"), "slurm_job_id", "$1", "hpc_job", "(.+)"), "namespace", "$1", "pod", "().*-exporter.*"), "pod", "$1", "pod", "().*-exporter.*"), "namespace", "$1", "exported_namespace", "(.+)"), "pod", "$1", "exported_pod", "(.+)"))
          unless on (hostname) walkdown_gpu_nvlink_sent_bytes_per_second{walkdown_copy=""}
        labels: {walkdown_copy: dcgm}
      - record: walkdown_link_frame_errors_total
        expr: |
          max by (hostname, switch, port) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(nvswitch_interface_dot3_stats_fcs_errors
            or ifInErrors
            or dot3StatsFCSErrors, "switch", "$1", "instance", "(.+?)(?::[0-9]+)?"), "switch", "$1", "hostname", "(.+?)(?::[0-9]+)?"), "switch", "$1", "sysName", "(.+?)(?::[0-9]+)?"), "switch", "$1", "net_host_name", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "switch", "(.+)"), "port", "$1", "ifDescr", "(.+)"), "port", "$1", "ifName", "(.+)"), "port", "$1", "interface", "(.+)"))
          unless on (hostname) walkdown_link_frame_errors_total{walkdown_copy=""}
        labels: {walkdown_copy: switch_port}
      - record: walkdown_link_frame_errors_total
        expr: |
          max without (instance) (max by (instance, ibdev) (label_replace(node_infiniband_port_errors_received_total, "ibdev", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_link_frame_errors_total{walkdown_copy=""}
        labels: {walkdown_copy: rdma}
      - record: walkdown_link_frame_errors_total
        expr: |
          max without (instance) (max by (instance, netdev) (label_replace(node_ethtool_received_crc_errors_phy, "netdev", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_link_frame_errors_total{walkdown_copy=""}
        labels: {walkdown_copy: netdev}
      - record: walkdown_link_ecn_marks_total
        expr: |
          max by (hostname, switch, port) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(nvswitch_interface_tc_tx_ecn_marked_tc, "switch", "$1", "instance", "(.+?)(?::[0-9]+)?"), "switch", "$1", "hostname", "(.+?)(?::[0-9]+)?"), "switch", "$1", "sysName", "(.+?)(?::[0-9]+)?"), "switch", "$1", "net_host_name", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "switch", "(.+)"), "port", "$1", "ifDescr", "(.+)"), "port", "$1", "ifName", "(.+)"), "port", "$1", "interface", "(.+)"))
          unless on (hostname) walkdown_link_ecn_marks_total{walkdown_copy=""}
        labels: {walkdown_copy: switch_port}
      - record: walkdown_link_pause_sent_seconds_total
        expr: |
          max by (hostname, switch, port) (label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(nvswitch_interface_sp_tx_pause_duration * 1e-06, "switch", "$1", "instance", "(.+?)(?::[0-9]+)?"), "switch", "$1", "hostname", "(.+?)(?::[0-9]+)?"), "switch", "$1", "sysName", "(.+?)(?::[0-9]+)?"), "switch", "$1", "net_host_name", "(.+?)(?::[0-9]+)?"), "hostname", "$1", "switch", "(.+)"), "port", "$1", "ifDescr", "(.+)"), "port", "$1", "ifName", "(.+)"), "port", "$1", "interface", "(.+)"))
          unless on (hostname) walkdown_link_pause_sent_seconds_total{walkdown_copy=""}
        labels: {walkdown_copy: switch_port}
      - record: walkdown_link_pause_sent_seconds_total
        expr: |
          max without (instance) (max by (instance, netdev) (label_replace(sum by (instance, device) ({__name__=~"node_ethtool_transmitted_prio[0-9]+_pause_duration"}) * 1e-06
            or node_ethtool_transmitted_global_pause_duration * 1e-06, "netdev", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_link_pause_sent_seconds_total{walkdown_copy=""}
        labels: {walkdown_copy: netdev}
      - record: walkdown_rdma_sequence_errors_total
        expr: |
          max without (instance) (max by (instance, ibdev) (label_replace(node_infiniband_packet_sequence_errors_total, "ibdev", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_rdma_sequence_errors_total{walkdown_copy=""}
        labels: {walkdown_copy: rdma}
      - record: walkdown_rdma_cnps_handled_total
        expr: |
          max without (instance) (max by (instance, ibdev) (label_replace(node_infiniband_rp_cnp_packets_handled_total, "ibdev", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_rdma_cnps_handled_total{walkdown_copy=""}
        labels: {walkdown_copy: rdma}
      - record: walkdown_storage_reads_total
        expr: |
          max without (instance) (max by (instance, storage_device) (label_replace(node_disk_reads_completed_total, "storage_device", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_storage_reads_total{walkdown_copy=""}
        labels: {walkdown_copy: disk}
      - record: walkdown_storage_reads_total
        expr: |
          max without (instance) (max by (instance, nfs_export) (label_replace(node_mountstats_nfs_operations_requests_total{operation=~"READ"}, "nfs_export", "$1", "export", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_storage_reads_total{walkdown_copy=""}
        labels: {walkdown_copy: mount}
      - record: walkdown_storage_read_seconds_total
        expr: |
          max without (instance) (max by (instance, storage_device) (label_replace(node_disk_read_time_seconds_total, "storage_device", "$1", "device", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_storage_read_seconds_total{walkdown_copy=""}
        labels: {walkdown_copy: disk}
      - record: walkdown_storage_read_seconds_total
        expr: |
          max without (instance) (max by (instance, nfs_export) (label_replace(node_mountstats_nfs_operations_request_time_seconds_total{operation=~"READ"}, "nfs_export", "$1", "export", "(.+)"))
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_storage_read_seconds_total{walkdown_copy=""}
        labels: {walkdown_copy: mount}
      - record: walkdown_clock_offset_seconds
        expr: |
          max without (instance) (max by (instance) (node_timex_offset_seconds)
            * on (instance) group_left (hostname) walkdown:exporter_host:info)
          unless on (hostname) walkdown_clock_offset_seconds{walkdown_copy=""}
        labels: {walkdown_copy: host}
      - record: walkdown_clock_offset_limit_seconds
        expr: |
          0.1 + 0 * walkdown_clock_offset_seconds{walkdown_copy!=""}
        labels: {walkdown_copy: host}
