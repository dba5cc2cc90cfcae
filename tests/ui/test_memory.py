import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from corral.owner.memory import health as memory_health


def back_up(ui):
    """Gives the new checkpoint's title in the timeline."""
    before = {text for text in ui.texts() if text.startswith("1-")}
    ui.click("Back up now")
    ui.see("Copies: ")
    return ui.until(lambda: {text for text in ui.texts() if text.startswith("1-")} - before).pop()


def test_checkpoints_are_made_read_compared_restored_and_drilled(sandbox, ui, tmp_path):
    plan = Path(sandbox.agents["scout"]["workspace"], "notes/plan.md")
    plan.parent.mkdir()
    plan.write_text("<b>buy</b> low\n")
    ui.press("Ctrl+3")
    ui.choose("More", "Memory")
    ui.see("No checkpoints yet")
    first = back_up(ui)
    plan.write_text("sell everything\n")
    second = back_up(ui)

    ui.click(f"Compare: {second}")
    ui.pick("notes/plan.md")
    ui.see("-<b>buy</b> low\n+sell everything")
    assert not ui.renders_markup()
    ui.click("Done")

    ui.click(f"Browse: {first}")
    ui.pick("notes")
    ui.pick("plan.md")
    ui.see("<b>buy</b> low")
    ui.click("Save a copy")
    picker = ui.until(QApplication.activeModalWidget)
    picker.setDirectory(str(tmp_path))
    picker.accept()
    ui.see("Saved as")
    assert (tmp_path / "plan.md").read_text() == "<b>buy</b> low\n"
    ui.window.requestActivate()
    ui.until(ui.window.isActive)
    ui.click("Put back in the workspace")
    ui.click("Replace it")
    ui.see("The file is back")
    assert plan.read_text() == "<b>buy</b> low\n"
    ui.click("Done")

    ui.click(f"Export: {second}")
    ui.fill("Archive", str(tmp_path / "scout.age"))
    ui.click("Export")
    ui.see("either a key file or a recipient")
    ui.fill("Key file", str(tmp_path / "key"))
    ui.click("Export")
    ui.see("To open it")
    assert (tmp_path / "scout.age").read_bytes().startswith(b"age-encryption.org/v1")
    assert (tmp_path / "key").read_text().startswith("AGE-SECRET-KEY-")
    ui.click("Done")
    ui.click("Run a drill")
    ui.see("Passed just now")

    (tmp_path / "disk").mkdir()
    ui.click("Add a store")
    ui.click("Folder")
    ui.fill("Name", "Disk")
    ui.fill("Path", str(tmp_path / "disk"))
    ui.click("Add store")
    ui.see("Checkpoints now go to disk too")
    ui.click("Done")
    ui.settings("Stores")
    ui.see("Daemons have no access")
    ui.click("Remove: disk")
    ui.click("Remove store")
    ui.see("What it holds was left there")
    ui.click("Done")
    ui.gone("Daemons have no access")


def test_a_copy_that_is_too_old_alerts_until_there_is_a_new_one(ui):
    told = []
    ui.desktop.shell.announced.connect(told.append)
    (agent,) = ui.owner.store.agents()
    ui.see("In touch with 1")
    ui.owner.store.update_memory(agent.id, behind_since=time.time() - 3600)
    memory_health.review(ui.owner, agent.id)
    ui.see("It has no copy off its machine.")
    assert told == ["scout has no recent copy"]
    ui.click("Back up now: scout has no recent copy")
    ui.click("Back up")
    ui.click("Done")
    ui.see("Nothing needs you")
