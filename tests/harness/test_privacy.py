from tests.harness.support import bench, read_rows, run_arguments, write_rows, write_ward

MARKER = "quokkamark"


def test_note_text_and_ids_reach_no_message_and_no_leaderboard(counter, out, tmp_path):
    data = write_ward(tmp_path / "ward", prefix=MARKER, extra=lambda patient: f"Has {MARKER}.")
    (tmp_path / "counter.order").write_text("raise")  # with the whole vocabulary in its message
    calls = [
        bench(*run_arguments(data, out, f"{counter},lr,tfidf-lr,ensemble", "--seeds", 2, "--trials", 0), status=1),
        bench("status", "--out", out),
        bench("cohort", "--task", "custom", "--data", data, "--out", out, "--csv", tmp_path / "cohort.csv"),
        bench("concepts", data / "notes.csv", "--csv", tmp_path / "concepts.csv", cwd=tmp_path),
        bench(
            "predict", "--task", "custom", "--model", "lr", "--data", data, "--out", out, "--csv", tmp_path / "p.csv"
        ),
        bench("publish", "--out", out, "--to", tmp_path / "public"),
    ]
    notes, labels = read_rows(data / "notes.csv"), read_rows(data / "labels.csv")
    for table, rows, fault in [
        ("notes", notes, {"time": MARKER}),
        ("labels", labels, {"falls": MARKER}),
        ("labels", labels, {"split": MARKER}),
        ("labels", labels, {"patient_id": f"{MARKER}-without-notes"}),
        ("labels", labels, labels[0]),
    ]:
        write_rows(data / f"{table}.csv", [*rows[:-1], rows[-1] | fault])
        calls.append(bench(*run_arguments(data, out, "lr", "--workers", 1), status=2))
        write_rows(data / f"{table}.csv", rows)
    assert not any(MARKER in call.stdout + call.stderr for call in calls)
    published = [
        path for folder in (tmp_path / "public", out / "boards") for path in folder.rglob("*.*") if path.is_file()
    ]
    assert len(published) > 5
    assert not [
        path for path in published for secret in (MARKER, str(tmp_path)) if secret.encode() in path.read_bytes()
    ]
