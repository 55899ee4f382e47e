"""The only settings that reading a workflow needs."""

import re
from typing import Annotated

from workflows_app.config.fields import Settings, from_text
from workflows_app.core.base.limits import Limits

_UNITS = {None: 1, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
_USUAL = Limits()


def _amount(text: str) -> int:
    if match := re.fullmatch(r"([1-9][0-9]{0,17}) ?(?:(Ki|Mi|Gi)B?)?", text.strip()):
        return int(match[1]) * _UNITS[match[2]]
    raise ValueError(f"it must be a positive whole number such as 5000 or 5Mi, not {text!r}")


Amount = Annotated[int, from_text(_amount)]


class LimitSettings(Settings):
    MAX_FILE_BYTES: Amount = _USUAL.file_bytes
    MAX_NESTING: Amount = _USUAL.nesting
    MAX_NODES: Amount = _USUAL.nodes
    MAX_STDOUT_BYTES: Amount = _USUAL.stdout_bytes
    MAX_LOG_BYTES: Amount = _USUAL.log_bytes
    MAX_EXPRESSION_COST: Amount = _USUAL.expression_cost
    MAX_ARTIFACT_BYTES: Amount = _USUAL.artifact_bytes
    MAX_ARTIFACT_FILES: Amount = _USUAL.artifact_files


LIMITS = Limits(**{name.removeprefix("MAX_").lower(): value for name, value in LimitSettings.read()})
