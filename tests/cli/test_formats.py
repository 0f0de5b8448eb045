import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest

FILES = {
    "src dir/é,x.cl": '#include "h.h"\nkernel void k(global int *x) { /* é */ x[0] = AT(WIDTH); }\n',
    "src dir/h.h": "\n#define AT(n) CAT(size, n)\n#define CAT(a, b) a##b\n",
    "warn.cl": "#if LEVEL > 1\n#endif\nkernel void w() {}\n",
    "bad.cl": "kernel void b() {}\n",
    "bad.cl.toml": 'options = "-DA=1-DB=2"\n',
    "template.cl": "kernel void t() { int n = 1 + {{size}}; }\n",
}


def sarif(done):
    """The schema belongs to OASIS, so it is used where CLTOOLS_TEST_SARIF_SCHEMA names a copy."""
    log = json.loads(done.out)
    if schema := os.environ.get("CLTOOLS_TEST_SARIF_SCHEMA"):
        checker = jsonschema.FormatChecker()
        jsonschema.validate(log, json.loads(Path(schema).read_text()), format_checker=checker)
    assert log["version"] == "2.1.0"
    (run,) = log["runs"]
    return run


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]


def commands(done):
    """Each line as the runner parses it."""
    for line in done.out.split("\n")[:-1]:
        name, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        yield name, {key: unquote(value) for key, value in pairs}, unquote(message)


def test_sarif_places_each_finding_and_describes_its_rule(write, call):
    write(FILES)
    done = call("check", ".", "--format=sarif")
    run = sarif(done)
    results = {result["ruleId"]: result for result in run["results"]}
    assert done.status == 1
    undefined = results["undefined-symbol"]
    uri, region = place(undefined["locations"][0])
    line = FILES[unquote(uri)].split("\n")[region["startLine"] - 1]
    assert uri == "src%20dir/%C3%A9%2Cx.cl"
    assert line[region["startColumn"] - 1 : region["endColumn"] - 1] in ("AT", "WIDTH")
    assert place(undefined["relatedLocations"][0]) == ("src%20dir/h.h", {"startLine": 2})
    assert "help:" in undefined["message"]["text"]
    assert results["undefined-in-condition"]["level"] == "warning"
    assert place(results["bad-option"]["locations"][0]) == ("bad.cl.toml", {"startLine": 1})
    for name, result in results.items():
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == name and "Fix:" in rule["help"]["text"]
    notes = [
        each["message"]["text"] for each in run["invocations"][0]["toolExecutionNotifications"]
    ]
    assert any(note.startswith("template.cl was not checked") for note in notes)


def test_a_clean_sarif_log_has_an_empty_list_of_results(write, call):
    write({"k.cl": "kernel void k() {}\n"})
    done = call("check", "k.cl", "--format=sarif")
    assert (done.status, sarif(done)["results"]) == (0, [])
    assert "Checked 1 variant" in done.err


def test_source_text_is_no_placeholder_or_link_in_sarif(write, call):
    write({"k.cl": "#error {0} [here](1)\n"})
    (result,) = sarif(call("check", "k.cl", "--format=sarif"))["results"]
    assert result["message"]["text"].startswith("#error {{0}} [here] (1)")


@pytest.mark.parametrize("format", ["sarif", "github"])
def test_paths_start_from_the_repository(write, call, monkeypatch, format):
    write({".git/HEAD": "", "sub/k.cl": "kernel void k() { N; }\n"})
    monkeypatch.chdir("sub")
    out = call("check", Path("k.cl").absolute(), "--format", format).out
    assert '"uri": "sub/k.cl"' in out or "file=sub/k.cl," in out


def test_github_annotates_each_finding(write, call):
    write(FILES)
    done = call("check", ".", "--format=github")
    found = {where["title"]: (name, where, text) for name, where, text in commands(done)}
    name, where, text = found["undefined-symbol"]
    assert (done.status, name, where["file"], where["line"]) == (1, "error", "src dir/é,x.cl", "2")
    assert "through AT" in text
    assert found["undefined-in-condition"][0] == "warning"
    assert found["bad-option"][1]["file"] == "bad.cl.toml"
    assert "template.cl was not checked" in found["cltools"][2]


def test_source_text_and_file_names_start_no_workflow_command(write, call):
    name = "a\n::warning::b\r.cl"
    write({name: "#error 100%0A::warning::x ##[warning]y\n", f"t{name}": FILES["template.cl"]})
    (kind, _, message), (closing, _, _) = commands(call("check", ".", "--format=github"))
    assert (kind, closing) == ("error", "notice")
    assert "100%0A::warning::x" in message
