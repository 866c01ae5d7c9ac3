import pytest

from scaffoldlang.core.files import write_whole


@pytest.mark.parametrize("follow", [True, False])
def test_a_link_is_written_through_or_else_replaced(tmp_path, follow):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    link.symlink_to(target)
    write_whole(link, b"new", follow_links=follow)
    assert link.read_bytes() == b"new"
    assert (link.is_symlink(), target.read_bytes()) == ((True, b"new") if follow else (False, b"old"))


@pytest.mark.parametrize("target", ["/dev/null", "missing", ".", "link"])
def test_a_link_to_a_device_a_folder_itself_or_nothing_is_replaced_too(tmp_path, target):
    link = tmp_path / "link"
    link.symlink_to(target)
    write_whole(link, b"new", follow_links=False)
    assert not link.is_symlink()
    assert link.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [link]
