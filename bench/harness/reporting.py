"""The last job of a task: enter its rows in the manifest and write the board."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bench.core.cache import digest
from bench.core.registry import ENSEMBLE
from bench.harness.answers import read_facts
from bench.harness.boards import replace_board
from bench.harness.ensemble import ensemble_row
from bench.harness.jobs import Fit, Job, Time
from bench.harness.manifest import Manifest, StoredRow, read_manifest
from bench.harness.problem import Contender


@dataclass(frozen=True)
class PlannedRow:
    contender: Contender
    ablation: str | None = None
    fits: tuple[Fit, ...] = ()
    """One for each seed; none if the row is skipped."""
    timing: Time | None = None

    @property
    def name(self) -> str:
        return self.ablation or self.contender.model.card.name

    def stored(self, failures: Mapping[str, str]) -> StoredRow:
        contender, card = self.contender, self.contender.model.card
        row = StoredRow("ok", control=card.control, ablation_of=card.name if self.ablation else None)
        if not self.fits:
            return replace(row, status="skipped", reason="It reads text, and this source has only observations.")
        if reasons := [failures[fit.key] for fit in self.fits if fit.key in failures]:
            return replace(row, status="failed", reason=reasons[0])
        return replace(
            row,
            target=contender.model.target,
            settings=dict(contender.settings(self.ablation)),
            study=contender.study_key,
            fits=[fit.result_key() for fit in self.fits],
            timing=self.timing.key if self.timing and self.timing.key not in failures else "",
            featurisers={name: contender.problem.input_key(name) for name in card.inputs},
            encoder_hash=contender.problem.encoder_hash if "encoder" in card.inputs else "",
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
        results, problem = self.problem.store.results, self.problem
        same = results.has("answers", earlier.answers) and (
            read_facts(results, earlier.answers).fingerprint == read_facts(results, problem.key).fingerprint
        )
        same = same and earlier.terminology_hash == self.manifest.terminology_hash
        return {
            name: row
            for name, row in earlier.rows.items()
            if same and (not problem.encoder_hash or row.encoder_hash in ("", problem.encoder_hash))
        }

    def run(self) -> None:
        store, location = self.problem.store, self.manifest.location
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
