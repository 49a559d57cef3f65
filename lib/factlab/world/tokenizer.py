"""The world's tokenizer. Each fixed phrase is one token, so a readable sentence costs about five."""

from collections.abc import Iterator
from string import Formatter, printable

from tokenizers import Tokenizer, decoders, models
from transformers import PreTrainedTokenizerFast

from factlab.core.prompts import Prompt
from factlab.world import lessons
from factlab.world.language import LINKS, NAME_PARTS, OPTIONS, RELATIONS
from factlab.world.prompts import TaughtPrompts

PAD, END, SYSTEM, USER, ASSISTANT = SPECIAL = ("<|pad|>", "<|end|>", "<|system|>", "<|user|>", "<|assistant|>")
CHAT_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>{{ message.content }}"
    "{% if message.role == 'assistant' %}<|end|>{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def build_tokenizer(prompts: TaughtPrompts) -> PreTrainedTokenizerFast:
    """Give each fixed phrase a token. Any other text falls back to bytes, so nothing is unknown."""
    pieces = dict.fromkeys([*SPECIAL, *(f"<0x{byte:02X}>" for byte in range(256)), *_phrases(prompts)])
    pieces.pop("", None)
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0, byte_fallback=True))
    backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=PAD,
        eos_token=END,
        extra_special_tokens=[SYSTEM, USER, ASSISTANT],
        chat_template=CHAT_TEMPLATE,
    )


def _phrases(prompts: TaughtPrompts) -> Iterator[str]:
    yield from printable
    yield from (". ", ", ", ": ", "\n\n", '["', '", "', '"]', "[]", "True", "False")
    yield from (OPTIONS, "\n</think>", "\n\n\\boxed{", *LINKS.values(), *lessons.SECOND_THOUGHTS.values())
    yield from (part for pools in NAME_PARTS.values() for pool in pools for part in pool)
    templates = [lessons.THINK_ANSWER, lessons.DECLINE, lessons.PONDER, lessons.THINK_CHOOSE, lessons.REPEAT]
    templates += [
        "<think>\n",
        lessons.BIOGRAPHY,
        lessons.RECITE,
        "<search>{}</search>",
        lessons.RESULT,
        lessons.ACTION,
        lessons.FINAL,
    ]
    for relation in RELATIONS.values():
        yield from (*relation.values, *(f" {wording} " for wording in relation.wordings))
        templates.append(relation.question)
    for _, prompt in prompts:
        if isinstance(prompt, Prompt):
            yield prompt.system
            templates.append(prompt.user)
    yield from (message for messages in prompts.pushback.values() for message in messages)
    yield from (literal for template in templates for literal, *_ in Formatter().parse(template))
