"""Reports, comparisons and webhooks."""

from django.urls import URLPattern

routes: list[URLPattern] = []
root_routes: list[URLPattern] = []
