"""Opens every page, tab and dialog in a small window, and tells what is amiss on each.

    PYTHONPATH=tests python -m ui.tour FOLDER [--theme dark] [--shots]

It is a program, since a process keeps one language and one scale. Its report is FOLDER/tour.json.
"""

import ast
import json
import pkgutil
from argparse import ArgumentParser
from collections import defaultdict
from importlib import import_module
from inspect import currentframe, getmembers, isclass, isfunction, signature
from pathlib import Path
from unittest.mock import patch

from PySide6.QtCore import QSize

from corral.keys import vault
from corral_desktop import dialogs
from corral_desktop.dialogs import base, policy, signers
from corral_desktop.language import tr
from corral_desktop.pages.agent import TABS
from corral_desktop.shell import PAGES, SETTINGS
from support.anvil import running_anvil
from ui import access, keys_alone, props
from ui.driver import name_of, spin
from ui.stage import opened, running_sandbox

SIZE = QSize(1024, 640)
_ONLY_BASES = {"Dialog", "Form", "Listing", "Roster", "Shopping", "_Founding"}


class Tour:
    def __init__(self, ui, theme, shots, report):
        self.ui, self.shell, self.session = ui, ui.desktop.shell, ui.desktop.session
        self.shots, self.report = shots, report
        ui.window.resize(SIZE)
        self.shell.page("settings").setTheme(theme)

    def look(self, screen):
        ui = self.ui
        spin(0)
        if self.shots:
            spin(300)
            ui.window.grabWindow().save(str(self.shots / f"{screen}.png"))
        self.report["texts"] += [*ui.texts(), *filter(None, map(name_of, ui.items()))]
        for fault in access.faults_of(ui):
            self.report["faults"][fault].append(screen)
        self.report["screens"].append(screen)

    def pages(self, state):
        ui, shell = self.ui, self.shell
        for number, page in enumerate(PAGES, 1):
            ui.press(f"Ctrl+{number}")
            if page.name == "overview":
                ui.until(lambda: shell.page("overview").view.value("ready"))
            self.look(f"{state}-{page.name}")

    def tabs(self, state, agent_id):
        for tab in TABS:
            self.shell.show_agent(agent_id, tab)
            view = self.shell.page("agents").agent.tabModel().view
            assert self.shell.page("agents").agent.view.value("tab") == tab
            if not self.session.locked and tab in ("Computer", "Mail", "Skills", "Soul"):
                self.ui.until(lambda view=view: view.value("loaded") or view.value("trouble"))
            self.look(f"{state}-agents-{tab}")

    def inner_tabs(self, biome):
        shell = self.shell
        for section in SETTINGS:
            shell.show_settings(section)
            self.look(f"filled-settings-{section}")
        shell.go("overview")
        for tab in ("agents", "queue", "summary"):
            shell.page("overview").showTab(tab)
            self.look(f"filled-overview-{tab}")
        shell.go("biomes")
        page = shell.page("biomes")
        page.setOnScreen(True)
        page.select(biome.name)
        for tab in page.detail.view.value("tabs"):
            page.detail.showTab(tab["value"])
            self.look(f"filled-biomes-{tab['value']}")
        page.select(" office")
        self.look("filled-biomes-office")

    def dialog(self, screen, show):
        ui = self.ui
        before = ui.window.activeFocusItem()
        try:
            if isinstance(made := show(), base.Dialog):
                made.open()
        except Exception as error:  # the other dialogs are still worth a look
            self.report["faults"][f"The tour cannot open it: {error!r}"].append(screen)
            return
        ui.until(lambda: ui.popup() and not self.shell._dialog.busy)
        self.look(f"dialog-{screen}")
        ui.press("Escape")
        if ui.popup():
            self.report["faults"]["Esc does not close it"].append(screen)
            self.shell._dialog.close()
        elif ui.window.activeFocusItem() != before:
            self.report["faults"]["The keyboard does not go back"].append(screen)

    def dialogs(self, given):
        shell, given = self.shell, given | {"session": self.session, "shell": self.shell}
        shell.show_settings(SETTINGS[0])
        self.ui.tab_to(tr("Appearance"))
        special = self._special(given)
        for name, opener in _openers():
            if name not in special:
                self.dialog(name, lambda opener=opener: _call(opener, given))
        for name, show in special.items():
            self.dialog(name, show)

    def _special(self, given):
        """Forms that a page makes itself, and those whose arguments no name suggests."""
        from corral_desktop.dialogs import deploy, network_forms, nudges, registries

        shell, session, agent = self.shell, self.session, given["agent"]
        wallet = agent, props.EVM, given["asset"], given["holding"]
        entry = type("Entry", (), {"name": props.LONG, "agent": ""})

        def tab(name):
            return shell.page("agents").agent._tabs[agent.id, name]

        return {
            "alarm": lambda: shell.inbox.alerts.review("tour"),
            "audit": shell.page("audit").export,
            "queue": lambda: shell.page("overview").queued.cancel(True),
            "restart": tab("Computer").restart,
            "quota": tab("Skills").setQuota,
            "file": lambda: tab("Skills").act("Save", ""),
            "harness": tab("Soul").editHarness,
            "update": self._update_as_watcher,
            "lease": lambda: deploy.Deploy(session, landlord="akash"),
            "policy.raise_limit": lambda: policy.raise_limit(session, *wallet, "", ""),
            "policy.remove_ceiling": lambda: self._ceiling(given),
            "nudges.act": lambda: nudges.act(session, "Turn off", agent.id),
            "signers.hand": lambda: signers.hand(session, "Cold key"),
            "registries.confirm": lambda: registries.confirm(session, given["found"], entry),
            "registries.Browser": lambda: registries.Browser(session, props.XAHAU, ""),
            "currency": lambda: network_forms.add_token(session, shell.owner.network(props.XAHAU)),
        }

    def _update_as_watcher(self):
        with patch.object(self.session, "watcher", True):
            self.shell.page("settings").updateDevices()

    def _ceiling(self, given):
        owner = self.session.owner
        ceiling = policy.ceilings.Ceiling.parse(owner, given["symbol"], "1000000", "1 day")
        policy.ceilings.save(owner, given["symbol"], ceiling)
        policy.remove_ceiling(self.session, given["symbol"])


def _openers():
    """Each dialog's class, and each function of a session that ends by opening one."""
    for found in pkgutil.iter_modules(dialogs.__path__):
        module = import_module(f"{dialogs.__name__}.{found.name}")
        for name, each in getmembers(module):
            if getattr(each, "__module__", "") != module.__name__:
                continue
            if isclass(each) and issubclass(each, base.Dialog) and name not in _ONLY_BASES:
                yield f"{found.name}.{name}", each
            elif isfunction(each) and (shape := signature(each)).return_annotation is None:
                helps = name in ("_ask_limits", "_add_currency")
                if [*shape.parameters][:1] == ["session"] and not helps:
                    yield f"{found.name}.{name}", each


def _call(opener, given):
    """By the name of a parameter's class, or else by its own."""
    parameters = signature(opener.__init__ if isclass(opener) else opener).parameters.values()
    values = {
        each.name: given.get(getattr(each.annotation, "__name__", ""))
        or given[each.name.lstrip("_")]
        for each in parameters
        if each.default is each.empty and each.name != "self"
    }
    return opener(**values)


def _forms():
    """The file and line of each place that makes a plain form."""
    for path in Path(dialogs.__file__).parents[1].rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Form":
                yield f"{path}:{node.lineno}"


def _note_forms(made):
    make = base.Form.__init__

    def noting(*arguments, **named):
        caller = currentframe().f_back
        made.add(f"{caller.f_code.co_filename}:{caller.f_lineno}")
        make(*arguments, **named)

    base.Form.__init__ = noting


def travel(folder, theme, shots):
    report, made = {"faults": defaultdict(list), "texts": [], "screens": []}, set()
    _note_forms(made)
    vault.FULL_COST = vault.CHEAP_COST
    try:
        with opened(folder / "new", None) as ui:
            tour = Tour(ui, theme, shots, report)
            keys_alone.first_run(ui, tour.look)
            tour.pages("empty")
        options = 2, "--xahau", "--mail"
        with running_anvil() as chain, running_sandbox(folder / "box", chain, *options) as box:
            box.ask("12.5")
            box.ask("500", reason=props.LONG)
            with opened(box.home) as ui:
                tour = Tour(ui, theme, shots, report)
                ui.see("500 USDC")
                given = ui.wait_for(props.fill(ui.owner))
                tour.pages("filled")
                tour.tabs("filled", given["agent_id"])
                tour.inner_tabs(given["biome"])
                tour.dialogs(given)
                keys_alone.everyday(ui, box)
                box.kill()
                ui.until(lambda: not ui.owner.agent(given["agent_id"]).link.up)
                tour.shell.show_agent(given["agent_id"], "Wallet")
                tour.look("offline-agents")
                ui.press("Ctrl+L")
                tour.pages("locked")
                tour.tabs("locked", given["agent_id"])
        for place in set(_forms()) - made:
            report["faults"]["The tour never opens this form"].append(place)
    finally:
        report["texts"] = sorted(set(report["texts"]))
        (folder / "tour.json").write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--theme", default="light")
    parser.add_argument("--shots", action="store_true", help="save a picture of each screen")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    travel(args.folder, args.theme, args.folder if args.shots else None)
