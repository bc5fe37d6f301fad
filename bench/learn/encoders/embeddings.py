"""A step as one embedding, by the text encoder as it was published."""

from pathlib import Path

from bench.core import versions
from bench.core.cohort import Cohort
from bench.learn.encoders.hub import ENCODER, public_name
from bench.learn.encoders.pooling import PoolingConfig
from bench.learn.encoders.step_vectors import REMARKS, Reader, StepVectorFeaturiser
from bench.learn.features.reuse import share_files
from bench.learn.features.words import token_limit
from bench.utils.serialise import digest, to_json


class EmbeddingFeaturiser(StepVectorFeaturiser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        """Keep a copy of the encoder, so that a stored run needs neither the network nor the original folder."""
        source = ENCODER.required(self.options.encoder)
        pooling, settings = PoolingConfig.of(source), (token_limit(cohort, self.options), cohort.traits.letters_only)

        def copy(files: Path) -> None:
            from bench.learn.encoders.embedder import copy_embedder

            copy_embedder(source, *settings, files)

        key = digest(versions.ENCODER, self.cache.content(source), pooling, settings)
        share_files(self.cache, "embedders", key, copy, folder)
        name = public_name(source)
        remarks = [f"Embeddings are those of {name}, which is not fine-tuned for them: {pooling}."]
        if "AutoModel" in ENCODER.read(source / "config.json").get("auto_map", {}):
            remarks.append(f"{name} comes with its own code, which is not run, so its embeddings may differ.")
        (folder / REMARKS).write_text(to_json(remarks))

    def reader(self, learned: Path) -> Reader:
        from bench.learn.encoders.embedder import Embedder

        return Embedder(learned, self.options.device)
