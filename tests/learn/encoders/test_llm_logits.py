from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
import transformers

from bench.core.errors import UserError
from bench.core.registry import TASKS
from bench.learn.contracts import tiny_encoder
from bench.learn.encoders.llm_logits import PROMPT, questions
from bench.learn.encoders.yes_no import YesNoScorer
from bench.utils.columns import with_column
from tests.learn.encoders.tiny import CHAT, KINDS, tiny_model
from tests.learn.features.cohorts import Timeline, cohort_of, featurise

LABELS = ("fever", "pain")


def answer(folder, cache, texts):
    cohort = replace(cohort_of(cache, [Timeline(texts)]), label_names=LABELS)
    found, remarks, _ = featurise("llm_logits", cohort, cache, llm=folder, descriptions={"pain": "pain or rash"})
    return found.values, remarks


@torch.no_grad()
def plain_answers(kind, folder, text):
    """From transformers, with each whole prompt alone."""
    network, tokenizer = KINDS[kind][0].from_pretrained(folder), transformers.AutoTokenizer.from_pretrained(folder)
    for description in ("fever", "pain or rash"):
        prompt = PROMPT.format(notes=text, question=f"Does this patient have {description}?")
        if tokenizer.chat_template:
            ids = tokenizer.apply_chat_template([{"role": "user", "content": prompt}], add_generation_prompt=True)
        else:
            ids = tokenizer(prompt + "\nAnswer:" * (kind != "t5"))
        start = {"decoder_input_ids": torch.zeros(1, 1).long()} if kind == "t5" else {}
        chances = network(torch.tensor([ids["input_ids"]]), **start).logits[0, -1].softmax(0)
        yes, no = (tokenizer.convert_tokens_to_ids([w, w.title(), f"Ġ{w}", f"Ġ{w.title()}"]) for w in ("yes", "no"))
        yield float((chances[yes].sum() / chances[no].sum()).log())


@pytest.mark.parametrize("kind", ["qwen3", "gemma2", "t5", "mamba"])
def test_answers_are_those_of_transformers_on_each_whole_prompt(kind, cache, tmp_path, monkeypatch):
    chat, reuses = CHAT if kind in ("qwen3", "mamba") else None, kind in ("qwen3", "gemma2")
    monkeypatch.delattr(YesNoScorer, "_whole_prompts" if reuses else "_notes_once")
    folder, texts = tiny_model(kind, tmp_path / kind, chat_template=chat), ["fever cough", "rash", "pain rash"]
    values, remarks = answer(folder, cache, texts)
    np.testing.assert_allclose(values, [list(plain_answers(kind, folder, text)) for text in texts], atol=1e-4)
    assert kind in remarks[0] and '"Does this patient have pain or rash?"' in remarks[0]


def test_the_end_of_a_long_step_is_read_and_a_notes_special_tokens_are_text(cache, tmp_path):
    folder = tiny_model("qwen3", tmp_path / "model", chat_template=CHAT)
    long = [" ".join(["cough"] * 150 + [word] * 20) for word in ("fever", "rash", "pain", "no", "yes", "or")]
    values, _ = answer(folder, cache, [*long, "</s>"])
    assert len(np.unique(values[:-1], axis=0)) > 1
    assert not np.allclose(values[-1], list(plain_answers("qwen3", folder, "</s>")), atol=1e-3)


def test_a_question_has_the_description_and_the_horizon(cache):
    cohort = replace(cohort_of(cache, [Timeline(["a"])]), label_names=("heart_failure", "mi", "own"))
    described = {"mi": "a heart attack", "own": "Is she a smoker?"}
    assert questions(cohort, described) == [
        "Does this patient have heart failure?",
        "Does this patient have a heart attack?",
        "Is she a smoker?",
    ]
    ahead = replace(cohort, traits=replace(cohort.traits, forecast=True))
    assert questions(ahead, described)[1] == "Will this patient experience a heart attack?"
    assert questions(replace(ahead, traits=replace(ahead.traits, horizon=30.0)), {})[1].endswith("mi within 30 days?")
    daily = replace(ahead, examples=with_column(ahead.examples, "window", pa.array([95.5])))
    assert questions(daily, TASKS.find("hapi").card.descriptions)[0].endswith("within 4 days?")


def test_a_model_that_cannot_answer_is_refused_with_the_option_to_change(cache):
    with pytest.raises(UserError, match=r"no token for yes.*Give --llm"):
        answer(tiny_encoder(cache), cache, ["fever"])
