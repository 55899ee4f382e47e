"""The process that works for a caller of `import pullcord`, and cleans up when that caller has gone."""
