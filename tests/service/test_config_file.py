from pathlib import Path

import pytest

from pickapart.config.file import load_config
from pickapart.records.errors import UsageError

FEED = '[feeds.belt]\nsource = "scenes"\nanalysis = "parts"\nmodels = "my/models"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "service.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "service.toml")

    return load


def test_paths_are_relative_to_the_file_and_urls_are_left_alone(load, tmp_path):
    config = load(FEED + '[feeds.line-2]\nsource = "rtsp://camera/1"\nanalysis = "parts"\nmodels = "~/models"')
    belt, other = config.feeds.values()
    assert (config.data, belt.source, belt.models) == (
        tmp_path / "pickapart-data",
        str(tmp_path / "scenes"),
        tmp_path / "my/models",
    )
    assert (other.source, other.models) == ("rtsp://camera/1", Path.home() / "models")


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + FEED, FEED.replace("\n", "\r\n"), FEED.replace('"my/models"', r"'.\my\models'"), FEED.rstrip()],
)
def test_a_file_saved_on_windows_means_the_same(load, text):
    assert load(text) == load(FEED)


def test_the_environment_names_the_server(load, monkeypatch):
    monkeypatch.setenv("PICKAPART_REDIS_URL", "redis://elsewhere")
    assert load('redis = "redis://here"\n' + FEED).redis == "redis://elsewhere"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot = 1\n" + FEED, "unknown key 'prot'; did you mean 'port'?"),
        (FEED.replace("feeds", "feed"), "did you mean 'feeds'?"),
        (FEED.replace("source", "Source"), "unknown key 'feeds.belt.Source'; did you mean 'source'?"),
        (FEED + "matching.scale_rnage = [1, 2]", "'feeds.belt.matching.scale_rnage'; did you mean 'scale_range'?"),
        (FEED + "port = 1", "'port' belongs at the top of the file, above every table"),
        (FEED + "scale_range = [1, 2]", "'scale_range' belongs in [feeds.belt.matching]"),
        (FEED.replace('"parts"', '"fibres"'), "feeds.belt.analysis cannot be 'fibres'; did you mean 'fibers'?"),
        (FEED.replace('source = "scenes"', ""), "'feeds.belt.source' is missing"),
        (FEED + "rate = 0", "feeds.belt.rate: expected a number > 0"),
        (FEED + "rate = nan", "feeds.belt.rate: expected a number"),
        (FEED + "rate = 2,5", "write a decimal point"),
        (FEED + "pixel_size = 0.2", "feeds.belt.pixel_size: expected text"),
        (FEED + "pixel_size = 0.2um", "text goes in quotes"),
        (FEED.replace('"scenes"', "“scenes”"), "straight quotes"),
        (FEED.replace("scenes", r"C:\Users\me"), "put a Windows path in single quotes"),
        (FEED.replace("scenes", r"scenes\new"), "put a Windows path in single quotes"),
        (FEED.replace('"scenes"', r"'D:\scenes'"), r"D:\scenes is a Windows path"),
        (FEED.replace('"my/models"', r"'\\server\models'"), r"feeds.belt.models: \\server\models is a Windows path"),
        (FEED.replace("belt", '"../up"'), "must be up to 64 letters"),
        (FEED + FEED.replace("belt", "Belt"), "differ only in case"),
        (FEED.replace(".belt", ""), "each entry needs its own, such as [feeds.NAME]"),
        ("", "has no feed"),
    ],
)
def test_a_wrong_config_gets_one_line_that_names_the_cause(load, text, message):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert message in str(raised.value) and "\n" not in str(raised.value)


def test_another_encoding_is_named_as_the_cause(load):
    with pytest.raises(UsageError, match="not UTF-8"):
        load(FEED, "utf-16")


def test_a_syntax_error_does_not_quote_a_password(load):
    with pytest.raises(UsageError, match="line 1") as raised:
        load("redis = redis://:hunter2@host\n" + FEED)
    assert "hunter2" not in str(raised.value)
