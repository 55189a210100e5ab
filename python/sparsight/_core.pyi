from collections.abc import Callable
from typing import Any

version: str

def __getattr__(name: str) -> Callable[..., Any]: ...
