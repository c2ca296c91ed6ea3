"""The conformance kit: tests that a component keeps to its protocol and to what it declares."""

from silvics.testing import strategies
from silvics.testing.conformance import Report, assert_conforms, check
from silvics.testing.laws import Finding

__all__ = ["Finding", "Report", "assert_conforms", "check", "strategies"]
