# For `promtool test rules`: three healthy members, until the leader is lost after 20 minutes and
# none takes over.
rule_files: [../../../../../contrib/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'hustings_is_leader{job="a", instance="1"}', values: 0x40 }
      - { series: 'hustings_is_leader{job="a", instance="3"}', values: 1x19 stale }
      - { series: 'hustings_voters{job="a", instance="1"}', values: 3x40 }
      - { series: 'hustings_voters_alive{job="a", instance="1"}', values: 3x19 2x20 }
      - { series: 'hustings_member_alive{job="a", instance="1", member="3"}', values: 1x19 0x20 }
      - { series: 'hustings_link_up{job="a", instance="1", member="3"}', values: 1x19 0x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 19m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="HustingsNoLeader"}', value: 1 }
          - { labels: '{alertname="HustingsMemberDown"}', value: 1 }
          - { labels: '{alertname="HustingsNoSpareVoter"}', value: 1 }
