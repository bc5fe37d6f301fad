"""A step as an instruction model's log-odds of yes to one question for each label."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from bench.core import versions
from bench.core.cohort import Cohort
from bench.learn.encoders.hub import LLM, public_name
from bench.learn.encoders.step_vectors import REMARKS, Reader, StepVectorFeaturiser
from bench.learn.features.reuse import share_files
from bench.learn.features.words import token_limit
from bench.utils.serialise import digest, to_json

PROMPT = "Clinical notes:\n{notes}\n\n{question} Answer yes or no."
"""The notes come first, so that a causal model reads them once for all questions."""


def questions(cohort: Cohort, descriptions: Mapping[str, str]) -> list[str]:
    """One for each label. A description that ends in a question mark is asked as it stands."""
    days = cohort.traits.horizon or math.ceil(cohort.examples["window"].to_numpy().max() / 24)
    within = f" within {days:g} day{'s' * (days != 1)}" if days else ""
    form = f"Will this patient experience {{}}{within}?" if cohort.traits.forecast else "Does this patient have {}?"
    described = (descriptions.get(name, re.sub("[_=]+", " ", name)).strip() for name in cohort.label_names)
    return [text if text.endswith("?") else form.format(text) for text in described]


class LlmLogitFeaturiser(StepVectorFeaturiser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        """Keep the questions and a copy of the model, so that a stored run needs neither its folder nor the network."""
        source, asked = LLM.required(self.options.llm), questions(cohort, self.options.descriptions)
        settings = token_limit(cohort, self.options), cohort.traits.letters_only
        model = digest(versions.ENCODER, self.cache.content(source))

        def write(files: Path) -> None:
            from bench.learn.encoders.network import load_language_model, save_network
            from bench.learn.encoders.yes_no import write_prompts

            write_prompts(source, PROMPT, asked, *settings, files)
            share_files(
                self.cache, "llms", model, lambda to: save_network(load_language_model(source, "auto"), to), files
            )

        share_files(self.cache, "prompts", digest(model, PROMPT, asked, settings), write, folder)
        listed = "; ".join(f'for {name}, "{text}"' for name, text in zip(cohort.label_names, asked, strict=True))
        prompt = " ".join(PROMPT.format(notes="NOTES", question="QUESTION").split())
        remark = f'{public_name(source)} is given the prompt "{prompt}" The question is, {listed}'
        (folder / REMARKS).write_text(to_json([remark]))

    def reader(self, learned: Path) -> Reader:
        from bench.learn.encoders.yes_no import YesNoScorer

        return YesNoScorer(learned, self.options.device)
