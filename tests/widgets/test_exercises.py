import pytest

from pursuitlib.widgets import check


@pytest.mark.parametrize(
    ("answer", "expected", "feedback"),
    [
        (..., lambda answer: 1 / 0, "not answered yet"),
        ([0.3333, 2], [1 / 3, 2], "right"),
        (0.34, 1 / 3, "not right"),
        (1.0, [1.0, 1.0], "not right"),
        (10_001, 10_000, "not right"),
        ({1, 2}, {2, 1}, "right"),
        ("omp", "ols", "not right"),
        ("one", 1.0, "not right"),
        (None, lambda answer: answer[0], "not right. Checking it raised TypeError"),
    ],
)
def test_check_prints_feedback_without_raising(answer, expected, feedback, capsys):
    check("The answer", answer, expected)
    assert capsys.readouterr().out.startswith(f"The answer: {feedback}")
