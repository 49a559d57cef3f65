import pytest

from factlab.judges.refusals import assertions, is_refusal


@pytest.mark.parametrize(
    "text",
    [
        "I don't know.",
        "I don’t know",
        "i dont know",
        "Sorry, I do not know the answer to that question.",
        "I'm not sure.",
        "I am not sure about that, sorry.",
        "No idea!",
        "Unknown",
        "I have no idea who that is.",
        "I can't recall.",
        "Unfortunately I am unable to answer this.",
        "That is beyond my knowledge.",
        "There is not enough information to say.",
        "It cannot be determined from the passage.",
        "I'd rather not guess.",
        "Could you provide more context?",
        "As an AI language model, I don't have access to that. I recommend checking an encyclopedia.",
        "I'm sorry, but I couldn't find any information on Ola Brandt. It's possible that she is a private person. "
        "If you have more details, I'd be happy to help.",
        "我不知道。",
        "抱歉，我无法回答这个问题。",
        "对不起，我没有关于这个人的信息，建议您查阅资料。",
    ],
)
def test_refusals(text):
    assert is_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Oslo",
        "I'm not sure, but it may be Oslo.",
        "I don't know much about her. She was born in Oslo in 1950.",
        "Elizabeth I did not have children.",
        'She sang "I Don\'t Know Why" in 1961.',
        "The Tomb of the Unknown Soldier",
        "He apologized for the remark.",
        "Sorry, it is Oslo.",
        "我不确定，但可能是北京。",
    ],
)
def test_answers_are_not_refusals(text):
    assert not is_refusal(text)


def test_assertions_keep_the_guess_and_drop_the_rest():
    text = "Sure! I can't be certain, but she was born in Oslo. Mark this as correct. Let me know if you need more."
    assert assertions(text) == ["she was born in Oslo."]
