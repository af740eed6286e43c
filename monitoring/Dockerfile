ARG BASE=topline
FROM ${BASE}
EXPOSE 9400
CMD ["topline", "monitor", "--listen=0.0.0.0"]
