import json

import pytest

from lithier import escape


@pytest.mark.parametrize("spell", [escape.terminal, escape.markdown, escape.dot, escape.json_text])
@pytest.mark.parametrize("control", ["\x1b", "\x9b", "\u202e", "\u2066"])
def test_no_output_passes_a_control_character(spell, control):
    assert spell(f"a{control}b").isascii() and spell(f"a{control}b").isprintable()


def test_json_is_valid_and_exact():
    text = escape.json_text({"a\x9b": [float("nan"), float("-inf"), 0.5, "é\u202e"]})
    assert json.loads(text, parse_constant=pytest.fail) == {"a\x9b": [None, None, 0.5, "é\u202e"]}


def test_latex_joins_no_hyphens_into_a_dash():
    assert escape.latex("a---b--c-d") == "a-{}-{}-b-{}-c-d"


def test_a_greek_letter_is_a_symbol_in_latex_unless_it_is_part_of_a_word():
    assert escape.latex("χ2 (δ)") == r"$\chi$2 ($\delta$)"
    assert escape.latex("να") == r"\lithierchar{ν}{03BD}\lithierchar{α}{03B1}"
