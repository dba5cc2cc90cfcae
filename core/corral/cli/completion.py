"""`completion`, for both commands. Its script stands alone, so pressing Tab starts no program."""

from argparse import ArgumentParser, Namespace, _SubParsersAction

from corral.cli.terminal import Result, Verbs


def _mark_paths(parser: ArgumentParser, kinds: dict[object, object]) -> None:
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for verb in action.choices.values():
                _mark_paths(verb, kinds)
        elif action.metavar in kinds:
            vars(action)["complete"] = kinds[action.metavar]


def add(verbs: Verbs, root: ArgumentParser) -> None:
    def script(args: Namespace) -> Result:
        import shtab

        _mark_paths(root, {"FILE": shtab.FILE, "DIR": shtab.DIR, "FOLDER": shtab.DIR})
        text = shtab.complete(root, args.shell)
        return Result({"shell": args.shell, "script": text}, text)

    verb = verbs.add(
        "completion",
        script,
        "print a script with which your shell completes commands and options",
        f"{root.prog} completion bash > ~/.local/share/bash-completion/completions/{root.prog}",
        f"{root.prog} completion zsh > ~/.zfunc/_{root.prog}",
        f"{root.prog} completion fish > ~/.config/fish/completions/{root.prog}.fish",
    )
    verb.add_argument("shell", type=str.lower, choices=["bash", "zsh", "fish"])
