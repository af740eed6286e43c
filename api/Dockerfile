ARG BASE=topline
FROM ${BASE}
EXPOSE 8443
CMD ["topline", "api", "--help"]
