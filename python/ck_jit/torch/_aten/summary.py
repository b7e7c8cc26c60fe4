"""Counts of what ran where."""

from collections.abc import Mapping
from dataclasses import dataclass

from ck_jit._native import Shortcuts


class Calls:
    """Of one operator."""

    __slots__ = "first_reason", "passed_on", "served", "shortcuts"

    def __init__(self) -> None:
        self.served = self.passed_on = 0
        self.first_reason = ""
        self.shortcuts: Shortcuts | None = None  # which count their own calls

    def use(self, shortcuts: Shortcuts) -> None:
        self.served, self.shortcuts = self.all_served(), shortcuts

    def all_served(self) -> int:
        return self.served + (self.shortcuts.taken if self.shortcuts else 0)

    def pass_on(self, reason: str) -> None:
        self.passed_on += 1
        self.first_reason = self.first_reason or reason


@dataclass(frozen=True)
class Summary:
    """Calls by operator, such as "mm" or "addmm.out". As text it has a line for each."""

    __module__ = "ck_jit.torch"

    served: dict[str, int]
    passed_on: dict[str, int]
    reasons: dict[str, str]  # for the first call that was passed on

    @staticmethod
    def of(calls: Mapping[str, Calls]) -> "Summary":
        return Summary(
            {name: count for name, x in calls.items() if (count := x.all_served())},
            {name: x.passed_on for name, x in calls.items() if x.passed_on},
            {name: x.first_reason for name, x in calls.items() if x.passed_on},
        )

    def __str__(self) -> str:
        def line(name: str) -> str:
            served = f"aten::{name}: {self.served.get(name, 0)} served"
            if name not in self.passed_on:
                return served
            return f"{served}, {self.passed_on[name]} passed on ({self.reasons[name]})"

        return "\n".join(map(line, sorted(self.served | self.passed_on)))
