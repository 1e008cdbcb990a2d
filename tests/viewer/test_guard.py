import pytest

from support.viewing import Line, noise


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with Line(tmp_path_factory.mktemp("line"), host_names=("Line3.example",)) as line:
        line.record(noise(), status="failed", error="broken")
        yield line


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST.", "127.0.0.1", "[::1]:8", "192.0.2.7:80", "line3.example"])
def test_addresses_and_known_names_are_served(line, host):
    assert line.get("/status", Host=host).status == 200


@pytest.mark.parametrize("host", ["other.example", "127.0.0.1.other.example", "localhost.example:80", "[oops", ""])
@pytest.mark.parametrize("path", ["/", "/status", "/latest?feed=lab"])
def test_other_names_are_refused_with_the_remedy(line, host, path):
    response = line.get(path, Host=host)
    assert response.status == 421 and b"host_names" in response.body


@pytest.mark.parametrize("path", ["/", "/status", "/nothing"])
def test_every_answer_forbids_foreign_and_inline_code(line, path):
    policy = line.get(path).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
@pytest.mark.parametrize("path", ["/", "/status", "/frames/{id}/original"])
def test_the_page_only_reads(line, method, path):
    (frame,) = line.kept()["frames"]
    assert line.get(path.format(**frame), method).status == 405


@pytest.mark.parametrize(
    "path",
    [
        "/../viewer.py",
        "/%2e%2e/viewer.py",
        "/frames/../original",
        "/frames/..%2Fresults.sqlite/original",
        "/frames/{id}%2F..%2F..%2Fresults/original",
        "/frames/{id}/../../results.sqlite",
        "/frames/1-lab/picture.png",
        "/latest?feed=../lab",
    ],
)
def test_no_path_leads_to_another_file(line, path):
    (frame,) = line.kept()["frames"]
    assert line.get(f"/frames/{frame['id']}/original").status == 200
    assert line.get(path.format(**frame)).status == 404
