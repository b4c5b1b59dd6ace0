"""`flexemble predict`"""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from flexemble.cli import main
from flexemble.serving.batch import predict_file

MANY = 150_000


def predict(saved, model, *words):
    return main(["predict", str(saved / model), *map(str, words)])


@pytest.fixture
def data(tmp_path, rows):
    path = tmp_path / "new.csv"
    pd.DataFrame(rows).assign(id=["001", "1.50", "=cmd()", "NA"]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    rooms = np.random.default_rng(0).normal(size=MANY)
    cells = {
        "rooms": rooms,
        "zip": "007",
        "garden": True,
        "sold on": "2024-01-01",
        "notes": "x" * 99,
    }
    frame = pd.DataFrame({"id": range(MANY), **cells})
    path = tmp_path_factory.mktemp("many") / "many.csv"
    frame.to_csv(path, index=False)
    return path, frame


def test_a_classifier_writes_labels_and_probabilities(saved, data, classifier, rows, capfd):
    assert predict(saved, "Grades", data) == 0
    table = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert list(table) == ["prediction", *(f"probability_{c}" for c in classifier.classes_)]
    assert list(table["prediction"]) == list(classifier.predict(rows))
    np.testing.assert_allclose(table.iloc[:, 1:], classifier.predict_proba(rows), atol=1e-6)


def test_kept_columns_come_through_as_written(saved, data, regressor, rows, tmp_path):
    output = tmp_path / "out.parquet"
    flags = ("--keep", "id", "--keep", "zip", "--interval", 0.9, "--output", output)
    assert predict(saved, "houses", data, *flags) == 0
    table = pd.read_parquet(output)
    assert list(table) == ["id", "zip", "prediction", "lower", "upper"]
    assert list(table["id"]) == ["001", "1.50", "=cmd()", "NA"]
    assert list(table["zip"][:2]) == ["007", "7"]
    np.testing.assert_allclose(table["prediction"], regressor.predict(rows), atol=1e-4)
    np.testing.assert_allclose(
        table[["lower", "upper"]], regressor.predict_interval(rows), atol=1e-4
    )


def test_a_large_file_goes_through_in_batches_and_in_order(many, regressor, tmp_path):
    path, frame = many
    batches = []
    predict_file(regressor, str(path), str(tmp_path / "out.csv"), ["id"], on_rows=batches.append)
    table = pd.read_csv(tmp_path / "out.csv")
    assert len(batches) > 1 and sum(batches) == MANY
    assert list(table["id"]) == list(frame["id"])
    np.testing.assert_allclose(table["prediction"], regressor.predict(frame), atol=1e-4)


def test_a_late_bad_row_is_named_and_the_old_output_survives(saved, many, tmp_path, capsys):
    data, output = tmp_path / "data.csv", tmp_path / "out.csv"
    data.write_bytes(many[0].read_bytes() + b"0,several,7,true,2024-01-01,\n")
    output.write_text("yesterday's")
    assert predict(saved, "houses", data, "--output", output) == 2
    assert f"Row {MANY + 1}, column 'rooms'" in capsys.readouterr().err
    assert output.read_text() == "yesterday's"
    assert sorted(tmp_path.iterdir()) == [data, output]


def test_a_reader_may_stop_early(saved, many):
    command = [sys.executable, "-m", "flexemble", "predict", saved / "houses", many[0]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"prediction"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_file_without_rows_gives_a_header(saved, tmp_path, capfd):
    (tmp_path / "none.csv").write_text("id,rooms,zip,garden,sold on,notes\n")
    assert predict(saved, "houses", tmp_path / "none.csv", "--keep", "id") == 0
    assert capfd.readouterr().out.split() == ["id,prediction"]


@pytest.mark.parametrize(
    ("model", "flags", "told"),
    [
        ("houses", ["--keep", "customer"], "'customer'"),
        ("houses", ["--keep", "prediction"], "already"),
        ("houses", ["--interval", "90"], "between 0 and 1"),
        ("houses", ["--output", "new.csv"], "itself"),
        ("houses", ["--output", "."], "."),
        ("Grades", ["--interval", "0.9"], "no intervals"),
        ("absent", [], "not a model"),
    ],
)
def test_mistakes(saved, data, model, flags, told, capfd, monkeypatch):
    monkeypatch.chdir(data.parent)
    before = data.read_bytes()
    assert predict(saved, model, data, *flags) == 2
    printed = capfd.readouterr()
    assert told in printed.err and not printed.out
    assert data.read_bytes() == before


def test_another_layout_gives_the_same_predictions(saved, regressor, rows, tmp_path, capfd):
    data = tmp_path / "excel.csv"
    pd.DataFrame(rows).to_csv(data, sep=";", decimal=",", encoding="shift_jis", index=False)
    assert predict(saved, "houses", data, "--encoding", "shift_jis", "--keep", "notes") == 0
    table = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert table["notes"][3] == "日本語"
    np.testing.assert_allclose(table["prediction"], regressor.predict(rows), atol=1e-4)


def test_keeping_a_column_does_not_change_how_it_is_read(saved, regressor, tmp_path, capfd):
    data = tmp_path / "german.csv"
    data.write_text("rooms;zip;garden;sold on;notes\n2,5;7;;;\n1.250;7;;;\n1,250;7;;;\n")
    assert predict(saved, "houses", data, "--keep", "Rooms") == 0
    table = pd.read_csv(io.StringIO(capfd.readouterr().out), dtype={"Rooms": str})
    assert list(table["Rooms"]) == ["2,5", "1.250", "1,250"]
    empty = dict.fromkeys(["garden", "sold on", "notes"])
    expected = regressor.predict([{"rooms": n, "zip": "7", **empty} for n in (2.5, 1250, 1.25)])
    np.testing.assert_allclose(table["prediction"], expected, atol=1e-4)


def test_assumptions_are_told_and_a_training_config_serves(saved, tmp_path, capfd):
    data, config = tmp_path / "russian.csv", tmp_path / "train.yaml"
    data.write_bytes("rooms,zip,garden,sold on,notes\n2,Осло,,,\n".encode("cp1251"))
    assert predict(saved, "houses", data) == 0
    printed = capfd.readouterr()
    assert printed.err.count("--encoding") == 1 and "--encoding" not in printed.out
    config.write_text("target: price\ntime_budget: 9\nmissing: -1\nencoding: cp1251\n")
    assert predict(saved, "houses", data, "--config", config, "--keep", "zip") == 0
    printed = capfd.readouterr()
    assert "Осло" in printed.out and not printed.err


def test_escaping_is_told_and_can_be_turned_off(saved, data, capfd):
    assert predict(saved, "houses", data, "--keep", "id") == 0
    printed = capfd.readouterr()
    assert "\n'=cmd()," in printed.out and "1 cell(s)" in printed.err
    assert predict(saved, "houses", data, "--keep", "id", "--no-escape-formulas") == 0
    printed = capfd.readouterr()
    assert "\n=cmd()," in printed.out and "cell(s)" not in printed.err
