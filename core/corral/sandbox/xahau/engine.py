"""One transaction's way through the ledger: checks, strong Hooks, the effect, then weak Hooks."""

from collections.abc import Callable
from typing import NamedTuple

from corral.ledgers.xahau import codec, ids
from corral.sandbox.xahau import accounts, payments, runtime, signatures, tokens
from corral.sandbox.xahau.host import Host, Occasion
from corral.sandbox.xahau.host_memory import ACCEPTED
from corral.sandbox.xahau.installed import Installed, States, chain_fee, hooks_of
from corral.sandbox.xahau.rule import (
    Rule,
    check_parameters,
    members,
    numbered_id,
    parameter_bytes,
    size,
)
from corral.sandbox.xahau.set_hook import SetHook
from corral.sandbox.xahau.view import BASE_FEE, Json, Ledger, Result, Root, Unsupported, View, need

NETWORK_ID = 21338
_RULES: dict[str, type[Rule]] = {
    rule.__name__: rule
    for rule in (
        *(payments.Payment, payments.TrustSet, payments.CheckCreate, payments.CheckCancel),
        *(payments.OfferCreate, payments.OfferCancel),
        *(accounts.AccountSet, accounts.SetRegularKey, accounts.SignerListSet),
        *(accounts.TicketCreate, accounts.DepositPreauth, accounts.Invoke, SetHook),
        *(tokens.Remit, tokens.SetRemarks, tokens.URITokenMint, tokens.URITokenBurn),
        *(tokens.URITokenBuy, tokens.URITokenCreateSellOffer, tokens.URITokenCancelSellOffer),
    )
}
_REQUIRED = "TransactionType Account Sequence Fee SigningPubKey"
_OPTIONAL = (
    "Flags SourceTag NetworkID FirstLedgerSequence LastLedgerSequence TicketSequence Memos "
    "HookParameters EmitDetails TxnSignature Signers"
)


class Applied(NamedTuple):
    meta: Json
    parties: frozenset[str]


def rule_for(view: View, tx: Json, tx_hash: str = "") -> Rule:
    need("TransactionType" in tx and tx.get("Account"), "temMALFORMED")
    if not (kind := _RULES.get(tx["TransactionType"])):
        raise Unsupported(f"{tx['TransactionType']} transactions")
    required = set(f"{_REQUIRED} {kind.required}".split())
    need(required <= tx.keys(), "temMALFORMED")
    if other := tx.keys() - required - set(f"{_OPTIONAL} {kind.optional}".split()):
        raise Unsupported(f"{min(other)} in {tx['TransactionType']}")
    rule = kind(view, tx, tx_hash)
    rule.by_master = signatures.by_master(tx)
    return rule


def _stakes(rule: Rule, strong: bool) -> list[str]:
    stakes = [stake for stake in rule.stakes() if stake[0] != rule.sender]
    named = dict.fromkeys(account for account, _ in stakes)
    return [account for account in named if ((account, True) in stakes) == strong]


def _strong_accounts(rule: Rule) -> list[str]:
    """A Hook does not fire on what its own account emits."""
    return [rule.sender] * ("EmitDetails" not in rule.tx) + _stakes(rule, True)


def fee_of(rule: Rule) -> int:
    view, tx = rule.view, rule.tx
    if isinstance(rule, accounts.SetRegularKey) and rule.free:
        return 0
    memos = members(tx, "Memos", "Memo")
    fee = BASE_FEE + parameter_bytes(tx)
    fee += sum(size(memo, "MemoType", "MemoData", "MemoFormat") for memo in memos)
    if details := tx.get("EmitDetails"):
        emitter = view.get(ids.hook_definition_id(details.get("EmitHookHash", "")))
        fee = fee * int(details.get("EmitBurden", "1"), 16) + int(emitter.get("HookCallbackFee", 0))
    fee += sum(chain_fee(view, one, tx["TransactionType"]) for one in _strong_accounts(rule))
    return fee + BASE_FEE * len(tx.get("Signers", [])) + rule.extra_fee()


def _check(rule: Rule) -> None:
    tx = rule.tx
    if "EmitDetails" not in tx:
        need("NetworkID" in tx, "telREQUIRES_NETWORK_ID")
        need(tx["NetworkID"] == NETWORK_ID, "telWRONG_NETWORK")
    need(isinstance(tx["Fee"], str) and int(tx["Fee"]) >= 0, "temBAD_FEE")
    need(not rule.flags & ~(rule.allowed_flags | 1 << 31), "temINVALID_FLAG")
    need(len(codec.encode({"Memos": tx.get("Memos", [])})) <= 1024 + 2, "temMALFORMED")
    check_parameters(tx)
    rule.check()


class Run:
    """Applies `tx` to the open ledger, or raises `Result` and leaves it as it was."""

    def __init__(
        self,
        ledger: Ledger,
        tx: Json,
        tx_hash: str,
        position: int,
        find: Callable[[str], Json | None],
    ) -> None:
        self._view = view = View(ledger)
        self._tx, self._hash, self._position = tx, tx_hash, position
        self._on = Occasion(
            view,
            tx,
            tx_hash,
            lambda other: fee_of(rule_for(view, other)),
            lambda other: _check(rule_for(view, other)),
            find,
        )
        self._executions: list[Json] = []
        self._emissions: list[Json] = []
        self._again: list[Installed] = []

    def apply(self) -> Applied:
        rule = rule_for(self._view, self._tx, self._hash)
        _check(rule)
        self._admit(rule)
        try:
            need(self._view.balance(rule.sender) >= int(self._tx["Fee"]), "tecINSUFF_FEE")
            rule.admit()
            self._strong(rule)
            self._charge(rule)
            rule.apply()
            result = "tesSUCCESS"
        except Result as ended:
            if not (result := ended.args[0]).startswith("tec"):
                raise
            self._view.changes.clear()
            self._charge(rule)
        meta = self._meta(result)
        if "EmitDetails" in self._tx:
            self._call_back(meta, self._hash, 0)
        self._weak(rule, meta)
        return self._finish(result, rule.meta)

    def lapse(self) -> Applied:
        """For an EmitFailure, which says that an emitted transaction never got into a ledger."""
        self._call_back(self._meta("tesSUCCESS"), self._tx["TransactionHash"], 1)
        return self._finish("tesSUCCESS", {})

    def _admit(self, rule: Rule) -> None:
        view, tx, now = self._view, self._tx, self._view.ledger.index
        need(root := view.account(rule.sender), "terNO_ACCOUNT")
        if "EmitDetails" in tx:
            need(view.get(ids.emitted_id(self._hash)), "telNON_LOCAL_EMITTED_TXN")
            return need(view.balance(rule.sender), "terINSUF_FEE_B")
        if "TicketSequence" in tx:
            need(not tx["Sequence"], "temSEQ_AND_TICKET")
            need(rule.sequence < root["Sequence"], "terPRE_TICKET")
            need(view.get(numbered_id("T", rule.sender, rule.sequence)), "tefNO_TICKET")
        else:
            need(rule.sequence <= root["Sequence"], "terPRE_SEQ")
            need(rule.sequence == root["Sequence"], "tefPAST_SEQ")
        need(tx.get("FirstLedgerSequence", now) <= now, "tefINTERNAL")
        need(tx.get("LastLedgerSequence", now) >= now, "tefMAX_LEDGER")
        need(int(tx["Fee"]) >= fee_of(rule), "telINSUF_FEE_P")
        need(int(tx["Fee"]) <= view.balance(rule.sender), "terINSUF_FEE_B")
        return signatures.authorize(view, tx)

    def _charge(self, rule: Rule) -> None:
        view, sender = self._view, rule.sender
        rule.prior = view.balance(sender)
        view.credit(sender, -min(int(self._tx["Fee"]), rule.prior))
        if "TicketSequence" in self._tx:
            view.take(numbered_id("T", sender, rule.sequence))
            view.set(sender, TicketCount=view.account(sender)["TicketCount"] - 1 or None)
        elif "EmitDetails" not in self._tx:
            view.set(sender, Sequence=rule.sequence + 1)

    def _strong(self, rule: Rule) -> None:
        states, runs = States(self._view), list[tuple[Host, Json]]()
        accepted = all(self._chain(one, states, runs, None) for one in _strong_accounts(rule))
        self._again = [host.hook for host, _ in runs if host.again]
        self._record(runs, accepted)
        need(accepted, "tecHOOK_REJECTED")
        states.store()

    def _call_back(self, meta: Json, emitted: str, argument: int) -> None:
        details = self._tx["EmitDetails"]
        account = details.get("EmitCallback")
        for hook in hooks_of(self._view, account) if account else []:
            if hook.hash == details["EmitHookHash"] and "HookCallbackFee" in hook.settings:
                states, runs = States(self._view), list[tuple[Host, Json]]()
                if accepted := self._run(Host(self._on, hook, states, meta, True), argument, runs):
                    states.store()
                self._record(runs, accepted)
        self._view.erase(ids.emitted_id(emitted))

    def _weak(self, rule: Rule, meta: Json) -> None:
        """Their accounts pay for these runs, and what they store stays even if they roll back."""
        view, states, runs = self._view, States(self._view), list[tuple[Host, Json]]()
        for account in _stakes(rule, False):
            fee = chain_fee(view, account, self._tx["TransactionType"], strong=False)
            willing = fee and view.has(account, Root.tshCollect)
            if willing and view.balance(account) >= view.reserve(account) + fee:
                view.credit(account, -fee)
                self._chain(account, states, runs, meta)
        for hook in self._again:
            self._run(Host(self._on, hook, states, meta, False), 2, runs)
        states.store()
        self._record(runs, meta["TransactionResult"] == "tesSUCCESS")

    def _chain(
        self, account: str, states: States, runs: list[tuple[Host, Json]], meta: Json | None
    ) -> bool:
        return all(
            self._run(Host(self._on, hook, states, meta, False), int(meta is not None), runs)
            for hook in hooks_of(self._view, account)
            if hook.fires(self._tx["TransactionType"], strong=meta is None)
        )

    def _run(self, host: Host, argument: int, runs: list[tuple[Host, Json]]) -> bool:
        counted = host.states.counted
        how, code, words = runtime.run(host, argument)
        execution = {
            "Flags": host.strong | host.callback << 1 | host.again << 2,
            "HookResult": how,
            "HookReturnCode": f"{(code if code >= 0 else 2**63 - code) % 2**64:x}",
            "HookReturnString": ids.to_hex(words),
            "HookStateChangeCount": host.states.counted - counted,
        }
        runs.append((host, execution))
        return how == ACCEPTED

    def _record(self, runs: list[tuple[Host, Json]], emit: bool) -> None:
        for host, execution in runs:
            who = {"HookAccount": host.hook.account, "HookHash": host.hook.hash}
            emitted = host.emitted if emit else {}
            counts = {"HookEmitCount": len(emitted), "HookExecutionIndex": len(self._executions)}
            self._executions.append({"HookExecution": execution | who | counts})
            for tx_hash, tx in emitted.items():
                self._view.create(
                    ids.emitted_id(tx_hash), "EmittedTxn", EmittedTxn=tx, OwnerNode="0"
                )
                emission = {"EmittedTxnID": tx_hash, "EmitNonce": tx["EmitDetails"]["EmitNonce"]}
                self._emissions.append({"HookEmission": emission | who})

    def _meta(self, result: str) -> Json:
        return {
            "AffectedNodes": self._view.affected(),
            "TransactionIndex": self._position,
            "TransactionResult": result,
        }

    def _finish(self, result: str, extra: Json) -> Applied:
        hooks = {"HookExecutions": self._executions, "HookEmissions": self._emissions}
        meta = self._meta(result) | extra | {name: some for name, some in hooks.items() if some}
        if (self._tx["TransactionType"], result) == ("Payment", "tesSUCCESS"):
            meta["delivered_amount"] = meta.get("DeliveredAmount", self._tx["Amount"])
        return Applied(meta, self._view.commit(self._hash))
