"""Condition checkers: is an object ready, finished or failed?"""
