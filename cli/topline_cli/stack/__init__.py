"""The whole platform as supervised processes on one machine, behind `up` and `demo`."""
