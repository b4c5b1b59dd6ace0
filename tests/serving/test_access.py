"""Other addresses are refused before anything is bound, so these tests open none."""

import os
import socket

import pytest

from flexemble import UserError
from flexemble.cli import main
from flexemble.serving.access import TOKEN_VARIABLE, WAIVER_VARIABLE, Access
from flexemble.serving.limits import Refusal


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    others = {k: v for k, v in os.environ.items() if not k.startswith("FLEXEMBLE_")}
    monkeypatch.setattr(os, "environ", others)


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
@pytest.mark.parametrize("variables", [{}, {TOKEN_VARIABLE: " "}, {WAIVER_VARIABLE: "false"}])
def test_serving_to_others_needs_a_token(host, variables, saved, capsys, monkeypatch):
    os.environ.update(variables)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would bind"))
    assert main(["serve", str(saved / "houses"), "--host", host]) == 2
    assert TOKEN_VARIABLE in capsys.readouterr().err


@pytest.mark.parametrize("variables", [{TOKEN_VARIABLE: "secret"}, {WAIVER_VARIABLE: "true"}])
def test_a_token_or_a_waiver_allows_any_address(variables):
    with pytest.raises(UserError):
        Access.from_environment().check_address("0.0.0.0")
    os.environ.update(variables)
    Access.from_environment().check_address("0.0.0.0")


def test_a_request_to_another_address_is_refused_however_the_server_was_started():
    with pytest.raises(Refusal, match=TOKEN_VARIABLE):
        Access().check_request({b"host": b"localhost"}, "192.0.2.1")
    Access(waived=True).check_request({b"host": b"models.example"}, "192.0.2.1")


def test_a_waiver_does_not_undo_a_token():
    with pytest.raises(Refusal, match="Bearer"):
        Access(b"secret", waived=True).check_request({}, "127.0.0.1")


def test_mistakes_in_the_address(saved, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, told in [
            (["--port", str(taken.getsockname()[1])], "already in use"),
            (["--port", "70000"], "65535"),
            (["--host", "my laptop"], "IP address"),
        ]:
            assert main(["serve", str(saved / "houses"), *flags]) == 2
            assert told in capsys.readouterr().err
