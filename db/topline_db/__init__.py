"""Topline's PostgreSQL: numbered migrations, named queries, and thin functions over them."""
