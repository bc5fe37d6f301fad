"""The last job of a task: enter its rows in the manifest and write the board."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bench.core.registry import ENSEMBLE
from bench.harness.boards.load import replace_board
from bench.harness.execution.jobs import Fit, Job, Time
from bench.harness.store.ground_truth import read_cohort_info
from bench.harness.store.manifest import Manifest, StoredRow, read_manifest
from bench.harness.training.ensemble import ensemble_row
from bench.harness.training.experiment import ModelRun
from bench.utils.cache import digest


@dataclass(frozen=True)
class PlannedRow:
    model_run: ModelRun
    ablation: str | None = None
    fits: tuple[Fit, ...] = ()
    """One for each seed; none if the row is skipped."""
    timing: Time | None = None

    @property
    def name(self) -> str:
        return self.ablation or self.model_run.model.card.name

    def stored(self, failures: Mapping[str, str]) -> StoredRow:
        model_run, card = self.model_run, self.model_run.model.card
        row = StoredRow("ok", control=card.control, ablation_of=card.name if self.ablation else None)
        if not self.fits:
            return replace(row, status="skipped", reason="It reads text, and this source has only observations.")
        if reasons := [failures[fit.key] for fit in self.fits if fit.key in failures]:
            return replace(row, status="failed", reason=reasons[0])
        return replace(
            row,
            target=model_run.model.target,
            settings=dict(model_run.settings(self.ablation)),
            study=model_run.study_key,
            fits=[fit.result_key() for fit in self.fits],
            timing=self.timing.key if self.timing and self.timing.key not in failures else "",
            featurisers={name: model_run.experiment.input_key(name) for name in card.inputs},
            encoder_hash=model_run.experiment.encoder_hash if "encoder" in card.inputs else "",
        )


@dataclass(frozen=True)
class Report(Job):
    manifest: Manifest
    """The board without its rows."""
    rows: tuple[PlannedRow, ...]
    ensemble: bool
    failures: Mapping[str, str] = field(default_factory=dict)
    action = "write the leaderboard"

    @property
    def key(self) -> str:
        return digest(self.manifest.location, [row.name for row in self.rows])

    def after(self, failures: Mapping[str, str]) -> "Report":
        return replace(self, failures=failures)

    def done(self) -> bool:
        return False

    def _comparable(self, earlier: Manifest) -> dict[str, StoredRow]:
        """The earlier rows that were scored on the same examples and with the same encoder."""
        results, experiment = self.experiment.store.results, self.experiment
        same = results.has("answers", earlier.answers) and (
            read_cohort_info(results, earlier.answers).fingerprint
            == read_cohort_info(results, experiment.key).fingerprint
        )
        same = same and earlier.terminology_hash == self.manifest.terminology_hash
        return {
            name: row
            for name, row in earlier.rows.items()
            if same and (not experiment.encoder_hash or row.encoder_hash in ("", experiment.encoder_hash))
        }

    def run(self) -> None:
        store, location = self.experiment.store, self.manifest.location
        with store.results.lock("manifests", digest(location)):
            earlier = read_manifest(store, location) or self.manifest
            rows = self._comparable(earlier)
            for planned in self.rows:
                row, old = planned.stored(self.failures), rows.get(planned.name)
                if old and old.fits != row.fits:  # its ablations were of the model as it was
                    rows = {name: kept for name, kept in rows.items() if kept.ablation_of != planned.name}
                elif old and not row.timing:
                    row = replace(row, timing=old.timing)
                rows[planned.name] = row
            if self.ensemble or ENSEMBLE in rows:
                rows[ENSEMBLE] = ensemble_row(store, self.manifest, rows)
            replace_board(store, earlier, replace(self.manifest, rows=dict(sorted(rows.items()))))
