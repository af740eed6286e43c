ARG BASE=topline
FROM ${BASE}
# For the simulated farm. A box with a camera installs the package: see docs/capture.md.
CMD ["topline", "capture"]
