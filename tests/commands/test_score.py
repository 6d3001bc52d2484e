# SPDX-License-Identifier: GPL-2.0-or-later
"""The code analysis against the compiler's tables, on a sample of what `make score` covers."""

import pytest

from support.rule_score import BAD_TABLE, OTHER_BASE, RIGHT, UNKNOWN, WRONG, Row, judge
from support.score_corpus import GROUPS, score_subject

FUNCTIONS = 400
SAMPLE = [pytest.param(architecture, subject, id=f"{architecture}-{subject.packages.split()[0]}")
          for architecture, subjects in GROUPS["tuned"].items() for subject in subjects[:3]]
# Many of its functions load a literal before their push.
SAMPLE.append(pytest.param("armel", GROUPS["tuned"]["armel"][-1], id="armel-trousers"))


@pytest.mark.parametrize("architecture, subject", SAMPLE)
def test_rules_and_bounds_from_code_match_the_compilers(architecture, subject):
    for name, result in score_subject(architecture, subject, FUNCTIONS).items():
        summary = f"{name} {result}: {sorted(result.misses)[:10]}"
        assert result.counts.total() > 1000, summary
        assert result.share(RIGHT) >= 99.5, summary
        assert name == "bounds" or result.share(WRONG) <= 0.1, summary


@pytest.mark.parametrize("answer, is_stale, verdict", (
    ("cfa=sp+16 ra=cfa-4", False, RIGHT),
    ("cfa=sp+24 ra=cfa-4", False, WRONG),
    ("cfa=sp+16 ra=cfa-8", False, WRONG),
    ("cfa=r7+16 ra=lr", False, WRONG),
    ("cfa=r7+8 ra=cfa-4", False, OTHER_BASE),
    ("unknown", False, UNKNOWN),
    ("cfa=sp+24 ra=cfa-4", True, BAD_TABLE),
))
def test_the_scorer_calls_only_the_tables_own_rule_right(answer, is_stale, verdict):
    assert judge(f"1000 {answer} via=code", Row("sp+16", "cfa-4"), is_stale) == verdict
