"""Makes the stored load of a run as long as if it had lasted so many seconds. Run as a program."""

import sys

import django

if __name__ == "__main__":
    django.setup()
    from workflows_app.core.base.moments import format_moment
    from workflows_app.core.load import series
    from workflows_app.models import Event, Run

    run, seconds = Run.objects.get(pk=sys.argv[1]), int(sys.argv[2])
    node, began = run.nodes.get(shown__type="Load"), run.finished_at - seconds
    real, points, events = node.state["records"], [], []
    for second in range(seconds):
        point = {**real[second % len(real)], "at": int(began) + second}
        series.append(points, point)
        data = {**point, "at": format_moment(point["at"]), "node": node.number}
        events.append(Event(run=run, seq=run.last_seq + second + 1, type="load", at=point["at"], data=data))
    Event.objects.bulk_create(events)
    node.state["records"], node.shown["startedAt"] = points, format_moment(began)
    node.save()
    Run.objects.filter(pk=run.pk).update(started_at=began, last_seq=run.last_seq + seconds)
    print(len(points))
