import pytest

from bench.cli.run import _descriptions


@pytest.mark.parametrize("label", ["aki", "stage=II"])
@pytest.mark.parametrize("text", ["a kidney injury", "a rise >= 0.3", "pH<=7.2 or K = 6"])
def test_a_description_may_hold_a_comparison(label, text):
    assert _descriptions([f"{label}={text}"]) == {label: text}
