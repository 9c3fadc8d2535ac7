import pytest

from beliefgate.fleet import labelled, load_inventory, scenario_for
from netem.inputs import InputError


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: name)

    def load(text):
        (tmp_path / "hosts.toml").write_text(text)
        return load_inventory(tmp_path / "hosts.toml")

    return load


def test_a_host_takes_the_shared_keys_unless_it_has_its_own(load):
    remotes = load('\ufefffolder = "~/team"\r\nhosts = ["pi@a", {ssh = "ssh://b:2222", folder = "/opt/b"}]')
    assert [(r.agent, r.host.ssh, r.host.folder) for r in remotes] == [
        (0, "pi@a", "team"),
        (1, "ssh://b:2222", "/opt/b"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "hosts is missing"),
        ("hosts = []", "at least 1"),
        ('hosts = "a"', "should be a list"),
        ('host = ["a"]', "did you mean 'hosts'"),
        ('hosts = ["-oProxyCommand=x"]', "not of the form"),
        ('hosts = ["a b"]', "not of the form"),
        ('hosts = ["pi@a:2222"]', "ssh://pi@a:2222"),
        ('hosts = ["a"]\nfolder = "~/"', "a folder of its own"),
        ('hosts = ["a"]\nbroker = "10.0.0.1:7450"', "the port goes in `port`"),
        ('hosts = ["a"]\nfiles = ["gone.py"]', "gone.py, which does not exist"),
        ('hosts = ["a"]\nrequirements = ["--pre"]', "not the name of a package"),
        ('hosts = ["a", {ssh = "b", platform = "rover:Rover"}]', "every host a platform"),
        (f"hosts = {['a'] * 251}", "at most 250"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_inventory_is_refused_with_its_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_two_files_cannot_share_a_name_on_a_host(load, tmp_path):
    for folder in ("left", "right"):
        (tmp_path / folder / "lib").mkdir(parents=True)
    with pytest.raises(InputError, match=r"left/lib and .*right/lib would have the same name"):
        load('hosts = ["a"]\nfiles = ["left/lib", "right/lib"]')


def test_the_team_is_as_large_as_the_inventory(load):
    remotes = load('hosts = ["a", "b"]')
    assert scenario_for(remotes, None, ["sensor.false_positive=[0.1, 0.2]"]).agents == 2
    with pytest.raises(InputError, match="agents = 3, but the inventory has 2"):
        scenario_for(remotes, None, ["agents=3"])


def test_what_a_host_says_stays_text(load):
    assert labelled(load('hosts = ["a"]')[0], "\x1b[2Jone\ntwo") == "agent 0 (a):  [2Jone\nagent 0 (a): two\n"
