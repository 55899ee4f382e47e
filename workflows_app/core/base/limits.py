"""How large a workflow and its results may be."""

from dataclasses import dataclass

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True, slots=True)
class Limits:
    file_bytes: int = 5 * MIB
    nesting: int = 100
    nodes: int = 100_000
    stdout_bytes: int = 256 * KIB
    log_bytes: int = 10 * MIB
    expression_cost: int = 250_000
    artifact_bytes: int = 1024 * MIB
    artifact_files: int = 1000

    @staticmethod
    def setting(limit: str) -> str:
        return f"PULLCORD_MAX_{limit.upper()}"

    def describe(self, limit: str) -> str:
        """For refusals: `the limit of 100,000 (PULLCORD_MAX_NODES)`."""
        unit = " bytes" if limit.endswith("_bytes") else ""
        return f"the limit of {getattr(self, limit):,}{unit} ({self.setting(limit)})"
