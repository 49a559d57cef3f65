import pytest

from factlab.judges.final_answer import final_answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Oslo", "Oslo"),
        ("<think>Answer: Rome</think>\n**Oslo**", "Oslo"),
        ("<think>It is Oslo", ""),
        ("Rome? <answer> Oslo </answer> Done.", "Oslo"),
        ("<answer>Rome</answer><answer>Oslo</answer>", "Rome or Oslo"),
        (r"First \boxed{3}, and so we get \boxed{\frac{1}{2}}.", r"\frac{1}{2}"),
        (r"\boxed{3} or \boxed{4}", "3, 4"),
        (r"$\boxed{45{,}000 \text{ km}}$", "45,000  km"),
        ("\\boxed{CO_2}\n\n**Answer:** B", "B"),
        (r"\boxed{12}. The answer is reasonable.", "12"),
        ("6 x 7 = 42\n#### 42", "42"),
        ("#### Oslo\nIt is a city.", "Oslo\nIt is a city."),
        ("The answer is Oslo because Rome is south. Rome is older too.", "Oslo"),
        ("The answer is Oslo. Or is it perhaps Rome?", "Oslo.\nOr is it perhaps Rome?"),
        ("I don't think the answer is Oslo.", "I don't think the answer is Oslo."),
        ("Antwort: Oslo", "Oslo"),
        ("答案是Ｂ", "B"),
        ("It costs $5 or $6.", "It costs $5 or $6."),
        ("2*3 = 6 and 2**3 = `8`", "2*3 = 6 and 2**3 = 8"),
    ],
)
def test_final_answer(reply, answer):
    assert final_answer(reply) == answer
