"""Celery tasks, and the workers that carry them out."""
