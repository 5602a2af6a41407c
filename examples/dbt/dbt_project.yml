name: churn_monitor
profile: churn_monitor
version: "1.0.0"
config-version: 2

flags:
  send_anonymous_usage_stats: false

vars:
  months: 6
  # good; or degraded, one_class or empty, to see the tests fail
  scenario: good
