"""The HTTP service: ingest for capture boxes, pages for people, and REST and ICAR for programs."""
