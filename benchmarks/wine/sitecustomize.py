"""Hides two parts of Windows that Wine 8 lacks. Python has a fallback for each."""

import _winapi
import sys

sys.modules["_wmi"] = None  # type: ignore[assignment]
del _winapi.CopyFile2
