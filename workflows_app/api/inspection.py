"""Looking inside a run: manifests, live logs, Kubernetes events and faults."""

from django.urls import URLPattern

routes: list[URLPattern] = []
