from benchmarks.workspace import find_losses, kill_repeatedly
from samehand.web.app import create_app


def test_killed_server_loses_nothing_that_it_confirmed(tmp_path):
    confirmed, losses = kill_repeatedly(tmp_path, 2)
    assert confirmed.pages and confirmed.notes and losses == []

    items = create_app(workspace_directory=tmp_path).state.workspace.list_items()
    confirmed.notes.append("never sent")
    case_id = next(item.id for item in items if item.name == "Edited")
    assert find_losses(tmp_path, case_id, confirmed) == ["notes: never sent"]
