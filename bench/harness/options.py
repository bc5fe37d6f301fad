"""What a user asks of a run, and what each profile assumes when they do not say."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench.core.errors import UserError
from bench.core.features import EncoderMode, FeatureOptions, Profile
from bench.core.records import ReadOptions
from bench.core.task import TaskOptions
from bench.learn.hardware import DeviceChoice, find_gpus, local_device
from bench.records.frames import as_path, as_paths
from bench.utils.choices import check_choices
from bench.utils.cores import cores

Measure = Literal["mcc", "auroc", "auprc", "f1", "brier", "net_benefit"]
SEEDS = 5
WORKER_BYTES = 4 << 30
"""The memory that is set aside for each worker when their number is not given."""


@dataclass(frozen=True)
class Budget:
    encoders: tuple[str, ...]
    encoder_mode: EncoderMode
    trials: int
    llms: tuple[str, ...]


PROFILES: dict[Profile, Budget] = {
    "quick": Budget(("google/bert_uncased_L-2_H-128_A-2",), "frozen", 3, ("google/flan-t5-base",)),
    "full": Budget(("emilyalsentzer/Bio_ClinicalBERT",), "staged", 30, ("Qwen/Qwen3-4B-Instruct-2507",)),
}


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    several = [given] if isinstance(given, str | Path) else given or ()
    return tuple(dict.fromkeys(str(name) for name in several if name))


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 < threshold < 1:
        raise UserError(f"--threshold is {threshold:g}.", "Give a risk between 0 and 1, such as 0.2 for 20%.")


@dataclass(frozen=True)
class RunOptions:
    """The options of `run`, under the same names. None leaves a choice to the profile or the machine."""

    data: tuple[Path, ...] = ()
    name: str | None = None
    out: Path = Path("runs")
    seeds: int = SEEDS
    trials: int | None = None
    ablations: bool = False
    profile: Profile | None = None
    encoder: str | Sequence[str] | None = None
    encoder_mode: EncoderMode | None = None
    max_tokens: int = FeatureOptions.max_tokens
    cache_gigabytes: float = FeatureOptions.cache_gigabytes
    device: DeviceChoice = "auto"
    threads: int = 1
    workers: int | None = 1
    slurm: Mapping[str, str] = field(default_factory=dict)
    validation_only: bool = False
    timing: bool = False
    task: TaskOptions = field(default_factory=TaskOptions)
    read: ReadOptions = field(default_factory=ReadOptions)
    predictions: Mapping[str, Path] = field(default_factory=dict)
    threshold: float | None = None
    rank_by: Measure = "mcc"
    llm: str | Sequence[str] | None = None
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What `--describe` gives."""
    learning_curve: bool = False

    def __post_init__(self) -> None:
        check_choices(self)
        object.__setattr__(self, "data", tuple(as_paths(self.data, None, self.read)))
        object.__setattr__(self, "predictions", {name: as_path(table) for name, table in self.predictions.items()})
        object.__setattr__(self, "out", Path(self.out))
        for name, least in {"seeds": 1, "trials": 0, "threads": 1, "workers": 1, "max_tokens": 8}.items():
            value = getattr(self, name)
            if value is not None and value < least:
                raise UserError(f"--{name.replace('_', '-')} is {value}.", f"Give {least} or more.")
        check_threshold(self.threshold)
        if self.rank_by == "net_benefit" and self.threshold is None:
            raise UserError("Net benefit is that of a threshold.", "Give --threshold too, such as 0.2 for 20%.")
        if self.learning_curve and self.validation_only:
            raise UserError(
                "--learning-curve is scored on the test set, which --validation-only hides.", "Give one of them."
            )
        if blank := [label for label, text in self.descriptions.items() if not text.strip()]:
            raise UserError(
                f"--describe gives no text for '{blank[0]}'.", 'Write it as in --describe "mi=a heart attack".'
            )

    @property
    def chosen_profile(self) -> Profile:
        return self.profile or ("full" if self.data else "quick")

    @property
    def budget(self) -> Budget:
        default = PROFILES[self.chosen_profile]
        trials = default.trials if self.trials is None else self.trials
        encoders, llms = _names(self.encoder) or default.encoders, _names(self.llm) or default.llms
        return Budget(encoders, self.encoder_mode or default.encoder_mode, trials, llms)

    def chosen_device(self) -> str:
        if self.slurm and self.device == "auto":
            counts = [value for key, value in self.slurm.items() if key.startswith("gpus")]
            counts += [wish for wish in self.slurm.get("gres", "").split(",") if wish.partition(":")[0] == "gpu"]
            return "cuda" if any(count.rpartition(":")[2] != "0" for count in counts) else "cpu"
        return self.device if self.slurm else local_device(self.device)

    def chosen_workers(self) -> int:
        if self.workers is not None:
            return self.workers
        if self.chosen_device() == "cuda":
            return find_gpus().count
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return max(1, min(cores() // self.threads, memory // WORKER_BYTES))
