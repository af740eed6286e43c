"""The platform seen from outside: its state, metrics, alerts and dashboards."""
