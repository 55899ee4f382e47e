"""Stores explorations that have ended, since simulated nodes can start none. Prints their ids."""

import json
import sys
import time

import django

if __name__ == "__main__":
    django.setup()
    from workflows_app.core.explore.course import Course, Ending
    from workflows_app.core.explore.request import Brief
    from workflows_app.models import Exploration
    from workflows_app.services.explore.control import shown_of

    course = Course(brief=Brief(urls=["http://web/"]), live=True, ending=Ending(reason="Completed"))
    same = {
        "name": "stored",
        "home_namespace": sys.argv[1],
        "live": True,
        "sandboxed": False,
        "active": False,
    }
    same |= {"submitter_roles": {}, "course": course, "shown": shown_of(course), "updated_at": time.time()}
    made = [Exploration.objects.create(**same, created_at=time.time()) for _ in range(int(sys.argv[2]))]
    print(json.dumps([str(each.id) for each in made]))
