from workflows_app.core.engine.effects import Effect


class AwaitLocks(Effect):
    """Ends when no earlier run that asked for one of this run's locks is still going."""
