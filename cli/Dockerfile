# The topline command. Every other image of Topline's starts from this one.
FROM python:3.14.8-slim-trixie AS build
ARG EXTRAS=s3,clouds
WORKDIR /source
COPY . .
RUN python -m venv /opt/topline \
    && /opt/topline/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.14.8-slim-trixie
# The package's name fixes the major version, and Debian removes superseded builds of it.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-17 \
        libegl1 libgl1 libgomp1 libusb-1.0-0 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/topline topline \
    && install -d -o topline -m 700 /var/lib/topline /var/lib/topline/clips /var/lib/topline/tls \
    && install -d -o topline -m 755 /var/lib/topline/models
COPY --from=build /opt/topline /opt/topline
ENV PATH=/opt/topline/bin:$PATH TOPLINE_HOME=/var/lib/topline
# Each clip needs the same large arrays, so glibc is told to keep their memory between clips.
ENV MALLOC_TRIM_THRESHOLD_=67108864 MALLOC_MMAP_THRESHOLD_=33554432
USER 10001
CMD ["topline", "--help"]
