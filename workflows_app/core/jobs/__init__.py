"""Steps that run many jobs: how they are followed, judged and measured."""
