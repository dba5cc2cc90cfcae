"""SetHook: create, install, update and delete Hooks, and clear their state."""

from corral.ledgers.xahau import ids
from corral.sandbox.xahau import guard, runtime
from corral.sandbox.xahau.installed import COLLECT, parameters_of, write_state
from corral.sandbox.xahau.rule import Rule, check_parameters, members, parameter_bytes, size
from corral.sandbox.xahau.view import Json, Result, Unsupported, need

_OVERRIDE, _CLEAR = 1, 2
_SETTINGS = {"HookNamespace", "HookOn", "HookParameters", "HookGrants"}
_FIELDS = _SETTINGS | {"CreateCode", "HookHash", "HookApiVersion", "Flags"}
_DROPS_PER_BYTE = 500
_MAX_CLEARED = 256


def _operation(order: Json) -> str:
    if "CreateCode" in order:
        return "create" if order["CreateCode"] else "delete"
    if "HookHash" in order:
        return "install"
    if "HookNamespace" in order and order.get("Flags", 0) & _CLEAR:
        return "clear"
    return "update" if order else "keep"


def _listed(parameters: dict[str, str]) -> list[Json]:
    return [
        {"HookParameter": {"HookParameterName": name, "HookParameterValue": value}}
        for name, value in sorted(parameters.items())
    ]


def _reserves(hooks: list[Json]) -> int:
    extras = ("HookParameters", "HookGrants")
    return sum(1 + sum(len(hook.get(name, [])) for name in extras) for hook in hooks if hook)


class SetHook(Rule):
    required = "Hooks"

    @property
    def _orders(self) -> list[Json]:
        return members(self.tx, "Hooks", "Hook")

    def extra_fee(self) -> int:
        return sum(
            _DROPS_PER_BYTE * size(order, "CreateCode") + parameter_bytes(order)
            for order in self._orders
        )

    def check(self) -> None:
        need(any(self._orders) and len(self._orders) <= 10, "temMALFORMED")
        for order in self._orders:
            if "HookCanEmit" in order:
                raise Unsupported("HookCanEmit")
            given, flags = set(order), order.get("Flags", 0)
            check_parameters(order)
            grants = members(order, "HookGrants", "HookGrant")
            need(len(grants) <= 8 and all("HookHash" in one for one in grants), "temMALFORMED")
            sound = {
                "create": given >= {"HookNamespace", "HookOn"}
                and order.get("HookApiVersion") == 0
                and "HookHash" not in given,
                "delete": given == {"CreateCode", "Flags"} and flags & _OVERRIDE and flags < 8,
                "install": "HookApiVersion" not in given,
                "clear": given == {"HookNamespace", "Flags"} and flags == _CLEAR,
                "update": "HookApiVersion" not in given and not flags & (_OVERRIDE | _CLEAR),
                "keep": True,
            }
            need(given <= _FIELDS and sound[_operation(order)], "temMALFORMED")
            if order.get("CreateCode"):
                try:
                    runtime.load(order["CreateCode"])
                except guard.GuardError as fault:
                    raise Result("temMALFORMED", f"The Hook is refused: {fault}.") from None

    def admit(self) -> None:
        for order in self._orders:
            if "HookHash" in order:
                need(self.view.get(ids.hook_definition_id(order["HookHash"])), "terNO_HOOK")

    def apply(self) -> None:
        view, index = self.view, ids.hooks_id(self.sender)
        before = members(view.get(index), "Hooks", "Hook")
        after = before + [{}] * (len(self._orders) - len(before))
        for position, order in enumerate(self._orders):
            after[position] = self._carry_out(order, after[position])
        for step, hooks in ((1, after), (-1, before)):
            for hook in filter(None, hooks):
                self._refer(ids.hook_definition_id(hook["HookHash"]), step)
        view.count(self.sender, _reserves(after) - _reserves(before))
        need(view.balance(self.sender) >= view.reserve(self.sender), "tecINSUFFICIENT_RESERVE")
        if any(after):
            fields = {"Account": self.sender, "Hooks": [{"Hook": hook} for hook in after]}
            view.create(index, "Hook", OwnerNode="0", _owners=(self.sender,), **fields)
        else:
            view.erase(index)

    def _refer(self, index: str, step: int) -> None:
        if count := int(self.view.get(index)["ReferenceCount"], 16) + step:
            self.view.update(index, ReferenceCount=f"{count:x}")
        else:
            self.view.erase(index)

    def _carry_out(self, order: Json, old: Json) -> Json:
        operation, flags = _operation(order), order.get("Flags", 0)
        if operation == "clear":
            self._clear(order["HookNamespace"])
        elif flags & _CLEAR and old:
            shared = self.view.get(ids.hook_definition_id(old["HookHash"]))
            self._clear((shared | old)["HookNamespace"])
        if operation in ("keep", "clear", "delete"):
            return {} if operation == "delete" else old
        if operation == "update":
            need(old, "tecNO_ENTRY")
            return self._configure(order, old)
        need(not old or flags & _OVERRIDE, "tecREQUIRES_FLAG")
        code_hash = order.get("HookHash") or ids.hook_hash(bytes.fromhex(order["CreateCode"]))
        if not self.view.get(index := ids.hook_definition_id(code_hash)):
            checked = runtime.load(order["CreateCode"]).checked
            self.view.create(
                index,
                "HookDefinition",
                HookHash=code_hash,
                HookSetTxnID=self.hash,
                HookParameters=_listed(parameters_of(order)),
                ReferenceCount="0",
                Flags=flags & COLLECT,
                Fee=str(checked.hook),
                HookCallbackFee=str(checked.cbak) if checked.cbak else None,
                **{
                    n: order[n] for n in ("CreateCode", "HookOn", "HookNamespace", "HookApiVersion")
                },
            )
            order = {"HookGrants": order.get("HookGrants", [])}
        return self._configure(order, {"HookHash": code_hash})

    def _configure(self, order: Json, old: Json) -> Json:
        """An account keeps only what differs from the definition, which its first user set."""
        shared = self.view.get(ids.hook_definition_id(old["HookHash"]))
        hook = old | {name: order[name] for name in _SETTINGS & order.keys()}
        defaults, own = parameters_of(shared), {}
        if order.get("HookParameters") != []:
            own = parameters_of(old) | parameters_of(order)
        for one in members(order, "HookParameters", "HookParameter"):
            if "HookParameterValue" not in one:
                own.pop(one["HookParameterName"], None)
        own = {name: value for name, value in own.items() if value != defaults.get(name, "")}
        need(len(own) <= 16, "tecINTERNAL")
        hook["HookParameters"] = _listed(own)
        for name in _SETTINGS & hook.keys():
            if not hook[name] or hook[name] == shared.get(name):
                del hook[name]
        hook.pop("Flags", None)
        return hook | ({"Flags": order["Flags"] & COLLECT} if "Flags" in order else {})

    def _clear(self, namespace: str) -> None:
        indexes = list(self.view.where("_namespaces", (self.sender, namespace)))
        if len(indexes) > _MAX_CLEARED:
            raise Unsupported(f"clearing more than {_MAX_CLEARED} entries of Hook state at once")
        for index in indexes:
            key = bytes.fromhex(self.view.get(index)["HookStateKey"])
            write_state(self.view, (self.sender, namespace, key), b"")
