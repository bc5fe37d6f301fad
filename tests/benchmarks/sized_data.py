"""The synthetic hospital's notes and labels at a usual size, and made ten times as large in each of three ways."""

import numpy as np
import pandas as pd

SIZES = ("usual", "patients", "notes", "labels")


def read(folder):
    return {
        name: pd.read_csv(folder / f"{name}.csv", dtype={"patient_id": str}, parse_dates=["time"])
        for name in ("notes", "labels")
    }


def write(folder, **tables):
    folder.mkdir()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


def longer_records(notes, others):
    """Each record with nine times as many notes before it, which are those of other patients."""
    times = notes.groupby("patient_id").time
    span = times.transform("max") - times.transform("min") + pd.Timedelta(days=30)
    earlier = pd.concat(notes.assign(time=notes.time - span * count) for count in range(1, 10))
    return pd.concat([earlier.assign(text=np.resize(others.text.to_numpy(), len(earlier))), notes])


def more_labels(labels):
    """Ten versions of each label, in each of which a tenth of the values are drawn again."""
    draw, given = np.random.default_rng(0), labels.drop(columns=["patient_id", "time"])
    versions = {
        f"{name}_{number}": np.where(draw.random(len(values)) < 0.1, draw.permutation(values.to_numpy()), values)
        for name, values in given.items()
        for number in range(10)
    }
    return labels[["patient_id", "time"]].assign(**versions)


def write_sizes(folder, usual, large):
    """A folder for each of `SIZES`, from two hospitals of which `large` has ten times the patients."""
    usual, large = read(usual), read(large)
    changes = {
        "usual": {},
        "patients": large,
        "notes": {"notes": longer_records(usual["notes"], large["notes"])},
        "labels": {"labels": more_labels(usual["labels"])},
    }
    return {size: write(folder / size, **usual | changes[size]) for size in SIZES}


def one_record(notes, count):
    """One patient with a note every six hours."""
    times = pd.date_range("2030-01-01 01:00", periods=count, freq="6h")
    return pd.DataFrame({"patient_id": "1", "time": times, "text": np.resize(notes.text.to_numpy(), count)})
