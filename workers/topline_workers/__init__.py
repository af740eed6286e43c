"""The Celery workers that turn waiting clips into rows, and the housekeeping beside them."""
