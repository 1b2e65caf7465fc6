"""The rules of ``require``."""

import math
from collections.abc import Sequence
from dataclasses import replace

from detect_eval.analysis.figures import Figures, scale_of
from detect_eval.data.bounds import Limit
from detect_eval.data.options import as_list
from detect_eval.errors import InputError, option, quote
from detect_eval.gating.checks import PASSED, Check, in_words, status_under


def parse_rules(given: object) -> tuple[Limit, ...]:
    rules = []
    for text in as_list(given):
        rule = Limit.parse(text) if isinstance(text, str) else None
        if rule is None or not math.isfinite(rule.value):
            raise InputError(
                f"{option('require')} is {quote(text)}. Give one figure, one of >= <= > < ==, and a number, in quotes "
                "so that the shell leaves it alone: 'recall>=0.85'."
            )
        if scale_of(rule.figure).most == 1 < rule.value:
            raise InputError(
                f"{option('require', rule)} does not depend on the detector, as the figure is {_extent(rule)}. For a "
                f"percentage, write {replace(rule, value=round(rule.value / 100, 12))}."
            )
        rules.append(rule)
    return tuple(dict.fromkeys(rules))


def _extent(rule: Limit) -> str:
    _, least, most, *_ = scale_of(rule.figure)
    return "never below 0" if most != 1 else "never above 1" if least < 0 else "from 0 to 1"


def check_rules(rules: Sequence[Limit], figures: Figures) -> list[Check]:
    return [check for rule in rules for check in _checks(rule, figures)]


def _checks(rule: Limit, figures: Figures) -> list[Check]:
    checks = [
        Check(str(rule), name, status_under(value, rule), in_words(rule), value, _given=rule.figure)
        for name, value in figures.named(rule.figure, option("require")).items()
    ]
    _, least, most, *_ = scale_of(rule.figure)
    # An undefined figure breaks even such a rule, and that verdict stands.
    if rule.is_kept_by(least) and rule.is_kept_by(most) and all(check.status == PASSED for check in checks):
        raise InputError(
            f"{option('require', rule)} cannot fail, as the figure is {_extent(rule)}. Correct the bound or its sign."
        )
    return checks
