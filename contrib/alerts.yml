# Example alert rules for Prometheus. They take each scrape job to be one cluster.
#
# None counts leaders: members are scraped at different times, so any move can look like two.
groups:
  - name: hustings
    rules:
      - alert: HustingsNoLeader
        expr: max by (job) (hustings_is_leader) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "No member leads. `hustings status` says why."
      - alert: HustingsMemberDown
        expr: min by (job, member) (hustings_member_alive) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Member {{ $labels.member }} is not heard by every other member."
      - alert: HustingsNoSpareVoter
        expr: >-
          max by (job) (hustings_voters_alive - floor(hustings_voters / 2)) == 1
          and on (job) max by (job) (hustings_voters) > 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The loss of one more voter leaves no leader."
      - alert: HustingsNoSuccessor
        expr: >-
          max by (job) (sum by (job, instance) (hustings_member_eligible)) == 1
          and on (job) max by (job) (count by (job, instance) (hustings_member_eligible)) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Only one member can lead."
      - alert: HustingsLeaderFlapping
        expr: sum by (job) (increase(hustings_events_total{kind="leading"}[15m])) > 3
        labels: { severity: warning }
        annotations:
          summary: "The lead has moved more than three times in 15 minutes."
      - alert: HustingsNearMiss
        expr: increase(hustings_events_total{kind="near_miss"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "A renewal on {{ $labels.instance }} nearly failed. `hustings status` there names a safe lease."
      - alert: HustingsLinkDown
        expr: hustings_link_up == 0 and on (job, instance, member) hustings_member_alive == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has lost its link to {{ $labels.address }}."
      - alert: HustingsSettingsDiffer
        expr: max by (job) (hustings_member_differs) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The members run with different settings. `hustings status` names them."
      - alert: HustingsReloadRefused
        expr: hustings_reload_ok == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its file, and would not start with it."
      - alert: HustingsDiskFailing
        expr: hustings_disk_ok == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot store its state."
