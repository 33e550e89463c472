"""Notes stay where the user put them: in files no more open than the input, and in no message."""

import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_domainlm.files import replacing
from spacy_domainlm.permissions import made_from

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes")


@pytest.fixture(autouse=True, scope="module")
def usual_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def written(path, rights, text="Stable."):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(rights)
    return path


def write(target, *inputs):
    with made_from(inputs), replacing(target) as new:
        assert mode(new.parent) == 0o700
        new.write_text("Stable.")
    return mode(target)


@given(st.lists(st.sampled_from([0o600, 0o640, 0o604, 0o644, 0o664, 0o666]), min_size=2, max_size=4))
def test_a_file_has_the_rights_that_all_inputs_and_the_old_file_share(tmp_path_factory, rights):
    folder, shared = tmp_path_factory.mktemp("modes"), 0o644
    old, *inputs = (written(folder / str(n), own) for n, own in enumerate(rights))
    for own in rights:
        shared &= own
    assert write(old, *inputs) == shared


def test_a_closed_folder_counts_unless_the_output_is_in_it_too(tmp_path):
    note = written(tmp_path / "closed" / "note.txt", 0o644)
    note.parent.chmod(0o700)
    (tmp_path / "link.txt").symlink_to(note)
    assert write(note.with_name("beside"), note) == 0o644
    assert [write(tmp_path / f"from-{path.name}", path) for path in (note, note.parent, tmp_path / "link.txt")] == [
        0o600
    ] * 3


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="Only root can give a file to any group")
def test_the_rights_of_one_group_do_not_pass_to_another(tmp_path):
    os.chown(note := written(tmp_path / "note.txt", 0o640), -1, os.getegid() + 1)
    assert write(tmp_path / "out", note) == 0o600
