ARG BASE=topline
FROM ${BASE}
CMD ["topline", "worker", "measure"]
