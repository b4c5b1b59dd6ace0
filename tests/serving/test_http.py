"""The HTTP API of a real `flexemble serve`, with two workers."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import bentoml
import httpx
import numpy as np
import pandas as pd
import psutil
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.specs.openapi import checks

from flexemble.runtime.questions import PredictOptions
from flexemble.serving import lanes, limits

JSON = {"content-type": "application/json"}
CSV = {"content-type": "text/csv"}
QUICK = {"derandomize": True, "database": None, "deadline": None}

records = st.fixed_dictionaries(
    {
        "rooms": st.none() | st.floats() | st.integers(),
        "zip": st.none() | st.sampled_from(["007", "7", 7, "Oslo"]) | st.text('ab7 ,"é'),
        "garden": st.none() | st.booleans(),
        "sold on": st.none() | st.dates().map(str),
        "notes": st.none() | st.text('cosy ,"\n[{\\'),
    }
)


@pytest.fixture(scope="module")
def server(start_server, saved, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "httptools.py").write_text("raise SystemExit('a worker imported from this folder')")
    arguments = (saved / "houses", "--workers", 2)
    with start_server("flexemble", *arguments, folder=folder) as client:
        yield client
        family = psutil.Process(client.process.pid).children(recursive=True)
    assert "Traceback" not in client.log.read_text()
    assert not psutil.wait_procs(family, timeout=30)[1], "workers outlived the server"


def post(server, route, document):
    return server.post(route, content=json.dumps(document), headers=JSON)


def predictions(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["predictions"]


def sample(server, name, **labels):
    families = text_string_to_metric_families(server.get("/metrics").text)
    samples = (each for family in families for each in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_predictions_and_intervals_are_the_models(server, regressor, rows):
    reply = server.post("/predict?interval=0.9", json=rows).json()
    lower, upper = regressor.predict_interval(rows, 0.9).T
    assert reply == {
        "predictions": pytest.approx(regressor.predict(rows)),
        "lower": pytest.approx(lower),
        "upper": pytest.approx(upper),
        "model": "houses",
        "version": None,
    }
    assert predictions(server.post("/predict", json=rows[0])) == pytest.approx(
        reply["predictions"][:1]
    )
    assert predictions(server.post("/predict", json=[])) == []


@settings(max_examples=25, **QUICK)
@given(batch=st.lists(records, min_size=1, max_size=5), copies=st.sampled_from([1, 1, 1, 60, 700]))
def test_a_row_gets_one_prediction_in_any_batch_and_format(server, regressor, batch, copies):
    alone = [predictions(post(server, "/predict", [row]))[0] for row in batch]
    np.testing.assert_allclose(alone, regressor.predict(batch), atol=1e-4, rtol=0)
    batch, names = batch * copies, list(batch[0])[::-1]
    cells = [[row[name] for name in names] for row in batch]
    table = pd.DataFrame(cells, columns=names, dtype=object).to_csv(index=False)
    replies = [
        post(server, "/predict", batch),
        post(server, "/invocations", {"dataframe_records": batch}),
        post(server, "/invocations", {"dataframe_split": {"columns": names, "data": cells}}),
        post(server, "/invocations", {"instances": batch}),
        post(server, "/invocations", {"inputs": {n: [row[n] for row in batch] for n in names}}),
        server.post("/invocations", content=table, headers=CSV),
    ]
    for reply in replies:
        np.testing.assert_allclose(predictions(reply), alone * copies, atol=1e-4, rtol=0)


def test_bodies_as_spreadsheets_and_shells_save_them(server, regressor):
    row = {"rooms": 2, "zip": "007", "garden": True, "sold on": "2024-03-01", "notes": None}
    expected = pytest.approx(regressor.predict(row))
    table = "\ufeffid,Rooms,zip, garden,sold_on,notes\r\n1,2,007,TRUE,2024-03-01,\r\n\r\n"
    headers = {"content-type": "Text/CSV; charset=utf-8"}
    assert predictions(server.post("/invocations", content=table, headers=headers)) == expected
    marked = "\ufeff" + json.dumps([row], indent=2)
    assert predictions(server.post("/predict", content=marked, headers=JSON)) == expected
    assert predictions(post(server, "/invocations", {"inputs": row})) == expected


def test_mlflows_and_bentomls_own_clients_work(server, regressor, rows):
    from mlflow.pyfunc.scoring_server.client import ScoringServerClient

    client = ScoringServerClient("127.0.0.1", server.base_url.port)
    client.ping()
    table = client.invoke(pd.DataFrame(rows), {"interval": 0.9}).get_predictions()
    expected = regressor.answer(rows, PredictOptions(interval=0.9)).as_columns()
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected))
    with bentoml.SyncHTTPClient(str(server.base_url)) as client:
        assert client.predict(rows)["predictions"] == pytest.approx(expected["prediction"])


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda row: {**row, "rooms": "many"}, "Row 2, column 'rooms'"),
        (lambda row: {**row, "rooms": "\ud800"}, "Row 2, column 'rooms'"),
        (lambda row: {**row, "zip": {"a": 1}}, "Row 2, column 'zip'"),
        (lambda row: {**row, "sold on": "2024-13-45"}, "Row 2, column 'sold on'"),
        (lambda row: {"rooms": 1}, "Row 2 has no column 'zip'"),
        (lambda row: 3, "Row 2 must be a record"),
    ],
)
def test_a_bad_row_is_named(server, rows, change, told):
    reply = post(server, "/predict", [rows[0], change(rows[1])])
    assert reply.status_code == 400
    assert told in reply.json()["message"]


HEADER = "rooms,zip,garden,sold on,notes\n"


@pytest.mark.parametrize(
    ("route", "headers", "body", "status", "told"),
    [
        ("/predict", JSON, '[{"rooms": 1,]', 400, "line 1 column 14"),
        ("/predict", JSON, "", 400, "not valid JSON"),
        ("/predict", JSON, b'["\xff"]', 400, "UTF-8"),
        ("/predict", JSON, "3", 400, "array of records"),
        ("/predict", JSON, "[" + "9" * 5000 + "]", 400, "not valid JSON"),
        ("/predict", JSON, "[" * 17 + "]" * 17, 400, "nested more than 16"),
        ("/predict", JSON, "[" * 2_000_000, 400, "nested more than 16"),
        ("/predict", JSON, "[" + "{}," * limits.MAX_ROWS + "{}]", 413, "100,000 rows"),
        ("/predict", JSON, '{"a":[' + "[]," * 600_000 + "0]}", 413, "arrays and objects"),
        ("/predict?intervall=0.9", JSON, "[]", 400, "interval (a coverage"),
        ("/predict?interval=wide", JSON, "[]", 400, "such as 0.9"),
        ("/predict?interval=nan", JSON, "[]", 400, "between 0 and 1"),
        ("/predict?interval=0.999", JSON, "[]", 400, "0.95"),
        ("/predict?probabilities=true", JSON, "[]", 400, "regression"),
        ("/predict", {}, "[]", 415, "Content-Type: application/json"),
        ("/predict", {"content-type": "application/vnd.bentoml+pickle"}, "x", 415, "Content-Type"),
        ("/predict", {"content-type": "multipart/form-data"}, "x", 415, "Content-Type"),
        ("/predict/", JSON, "[]", 404, "/predict"),
        ("/model", JSON, "[]", 405, "GET"),
        ("/invocations", JSON, "[]", 400, "dataframe_records"),
        ("/invocations", JSON, '{"inputs": [], "instances": []}', 400, "exactly one"),
        ("/invocations", JSON, '{"inputs": "houses.json"}', 400, "array of records"),
        ("/invocations", JSON, '{"inputs": [], "params": {"x": 1}}', 400, "'x'"),
        ("/invocations", JSON, '{"dataframe_split": {"data": [[1]]}}', 400, "columns"),
        ("/invocations", CSV, "rooms,zip\n1,2\n", 400, "no column 'garden'"),
        ("/invocations", CSV, HEADER + ",,,,\n1,2\n", 400, "Row 2 must have 5"),
        ("/invocations", CSV, HEADER + "x,,,,\n", 400, "Row 1, column 'rooms'"),
        ("/invocations", CSV, HEADER + ',,,,"open', 400, "not valid CSV"),
        ("/invocations", CSV, "zip," + HEADER, 400, "more than one column"),
        ("/invocations", CSV, HEADER + ",,,,\n" * 100_001, 413, "100,000 rows"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_explained(server, route, headers, body, status, told):
    reply = server.post(route, content=body, headers=headers)
    assert reply.status_code == status
    assert told in reply.json()["message"]


def test_brackets_in_text_are_not_nesting(server, rows):
    row = {**rows[0], "notes": '\\"' + "[{" * 50 + "\\"}
    assert len(predictions(server.post("/predict", json=[row] * 30))) == 30


def start_upload(server, size):
    """A request whose body never comes."""
    connection = socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60)
    connection.sendall(
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % size
    )
    return connection


def test_a_body_past_the_limit_is_refused_unread(server):
    with start_upload(server, limits.MAX_BODY_BYTES + 1) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    chunks = (b" " * 2**20 for _ in range(17))
    assert server.post("/predict", content=chunks, headers=JSON).status_code == 413


def test_a_full_queue_refuses_large_requests_and_no_others(server, rows, wait_until):
    with ExitStack() as uploads:
        statuses = [
            uploads.enter_context(start_upload(server, 2**20)).recv(12)[-3:]
            for _ in range(2 * lanes.LARGE_PLACES + 1)
        ]
        assert set(statuses) == {b"100", b"429"}
        assert statuses.count(b"100") >= lanes.LARGE_PLACES
        for copies in (1, 100):
            assert len(predictions(server.post("/predict", json=rows * copies))) == 4 * copies
    wait_until(lambda: server.post("/predict", json=rows * 1000).status_code == 200)


def test_metrics_count_every_workers_requests(server, rows):
    def counts():
        name = "flexemble_request_duration_seconds_count"
        good, bad = (sample(server, name, route="/invocations", status=s) for s in ("200", "400"))
        return np.array([good, bad, sample(server, "flexemble_predicted_rows_total")])

    def ask(number):
        with httpx.Client(base_url=server.base_url, trust_env=False, verify=False) as client:
            client.post("/invocations", json={"inputs": rows} if number % 4 else {})

    workers = psutil.Process(server.process.pid).children()
    assert len(workers) == 2
    before = counts()
    # With one worker held still, the other must take the connections.
    for worker in workers:
        worker.suspend()
        try:
            with ThreadPoolExecutor(2) as threads:
                list(threads.map(ask, range(20)))
        finally:
            worker.resume()
    assert list(counts() - before) == [30, 10, 30 * len(rows)]


def test_description_and_probes(server):
    description = server.get("/model").json()
    assert (description["task"], description["max_coverage"]) == ("regression", 0.95)
    assert description["columns"][1] == {"name": "zip", "kind": "category"}
    assert len(predictions(server.post("/predict", json=[description["example"]]))) == 1
    for probe in ("/livez", "/readyz", "/healthz", "/ping", "/health"):
        assert server.get(probe).status_code == 200


def test_without_a_token_only_local_names_are_answered(server):
    assert server.get("/model", headers={"host": "localhost:3000"}).status_code == 200
    assert server.get("/model", headers={"host": "[::1]:3000"}).status_code == 200
    assert server.get("/model", headers={"host": "localhost.example"}).status_code == 403


def test_the_only_open_port_is_the_one_asked_for_on_loopback(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {s.laddr for s in sockets if s.status == "LISTEN"} == {
        ("127.0.0.1", server.base_url.port)
    }


def test_the_specifications_examples_work(server):
    specification = server.get("/docs.json").json()
    for route in ("/predict", "/invocations"):
        for kind, body in specification["paths"][route]["post"]["requestBody"]["content"].items():
            text = body["example"] if kind == "text/csv" else json.dumps(body["example"])
            reply = server.post(route, content=text, headers={"content-type": kind})
            assert len(predictions(reply)) == 1


@pytest.mark.parametrize("route", ["/predict", "/invocations", "/model", "/metrics", "/readyz"])
def test_schemathesis(server, route):
    specification = schemathesis.openapi.from_dict(server.get("/docs.json").json())
    specification.validate()
    (operation,) = specification[route].values()
    # The server takes more spellings than the specification lists, such as "3" for a number.
    excluded = [checks.negative_data_rejection]
    if route == "/invocations":  # No schema can say that rows are as long as the header.
        excluded.append(checks.positive_data_acceptance)
    modes = schemathesis.GenerationMode if operation.method == "post" else ["positive"]

    @settings(max_examples=60, suppress_health_check=list(HealthCheck), **QUICK)
    @given(st.one_of([operation.as_strategy(schemathesis.GenerationMode(m)) for m in modes]))
    def check(case):
        case.call_and_validate(base_url=str(server.base_url), excluded_checks=excluded)

    check()
