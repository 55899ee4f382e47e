from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Data of the engine's own. Its validator is built on first use, which keeps commands quick to start."""

    model_config = ConfigDict(defer_build=True)
