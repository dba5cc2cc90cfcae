"""Xahau's fields, types and results, pinned here.

A table that came from a node would let that node choose what our signatures mean.
"""

from typing import NamedTuple


def _numbered(names: str) -> dict[str, int]:
    """Each name has the number after the one before it, unless it states its own: `16:Name`."""
    numbers, number = {}, 0
    for word in names.split():
        stated, _, name = word.rpartition(":")
        numbers[name] = number = int(stated) if stated else number + 1
    return numbers


class Field(NamedTuple):
    code: int  # type << 16 | nth: the order on the wire, and how a Hook names the field
    name: str
    kind: str

    @property
    def header(self) -> bytes:
        kind, nth = divmod(self.code, 1 << 16)
        packed = (kind << 4 if kind < 16 else 0) | (nth if nth < 16 else 0)
        return bytes([packed, *(part for part in (kind, nth) if part >= 16)])


_KINDS = {
    ("UInt16", 1): """
        1:LedgerEntryType TransactionType SignerWeight TransferFee 16:Version HookStateChangeCount
        HookEmitCount HookExecutionIndex HookApiVersion HookStateScale""",
    ("UInt32", 2): """
        1:NetworkID Flags SourceTag Sequence PreviousTxnLgrSeq LedgerSequence CloseTime
        ParentCloseTime SigningTime Expiration TransferRate WalletSize OwnerCount DestinationTag
        16:HighQualityIn HighQualityOut LowQualityIn LowQualityOut QualityIn QualityOut StampEscrow
        BondAmount LoadFee OfferSequence FirstLedgerSequence LastLedgerSequence TransactionIndex
        OperationLimit ReferenceFeeUnits ReserveBase ReserveIncrement SetFlag ClearFlag SignerQuorum
        CancelAfter FinishAfter SignerListID SettleDelay TicketCount TicketSequence NFTokenTaxon
        MintedNFTokens BurnedNFTokens HookStateCount EmitGeneration 49:LockCount
        FirstNFTokenSequence 93:StartTime RepeatCount DelaySeconds XahauActivationLgrSeq
        ImportSequence RewardTime RewardLgrFirst RewardLgrLast""",
    ("UInt64", 3): """
        1:IndexNext IndexPrevious BookNode OwnerNode BaseFee ExchangeRate LowNode HighNode
        DestinationNode Cookie ServerVersion NFTokenOfferNode EmitBurden 17:HookInstructionCount
        HookReturnCode ReferenceCount 97:TouchCount AccountIndex AccountCount RewardAccumulator""",
    ("Hash128", 4): """
        1:EmailHash""",
    ("Hash256", 5): """
        1:LedgerHash ParentHash TransactionHash AccountHash PreviousTxnID LedgerIndex WalletLocator
        RootIndex AccountTxnID NFTokenID EmitParentTxnID EmitNonce EmitHookHash ObjectID
        16:BookDirectory InvoiceID Nickname Amendment HookOn Digest Channel ConsensusHash CheckID
        ValidatedHash PreviousPageMin NextPageMin NFTokenBuyOffer NFTokenSellOffer HookStateKey
        HookHash HookNamespace HookSetTxnID OfferID EscrowID URITokenID 95:Cron HookCanEmit
        EmittedTxnID GovernanceMarks GovernanceFlags""",
    ("Amount", 6): """
        1:Amount Balance LimitAmount TakerPays TakerGets LowLimit HighLimit Fee SendMax DeliverMin
        16:MinimumOffer RippleEscrow DeliveredAmount NFTokenBrokerFee HookCallbackFee LockedBalance
        BaseFeeDrops ReserveBaseDrops ReserveIncrementDrops""",
    ("Blob", 7): """
        1:PublicKey MessageKey SigningPubKey TxnSignature URI Signature Domain FundCode RemoveCode
        ExpireCode CreateCode MemoType MemoData MemoFormat 16:Fulfillment Condition MasterSignature
        UNLModifyValidator ValidatorToDisable ValidatorToReEnable HookStateData HookReturnString
        HookParameterName HookParameterValue Blob 98:RemarkValue RemarkName""",
    ("AccountID", 8): """
        1:Account Owner Destination Issuer Authorize Unauthorize 8:RegularKey NFTokenMinter
        EmitCallback 16:HookAccount 99:Inform""",
    ("STObject", 14): """
        2:TransactionMetaData CreatedNode DeletedNode ModifiedNode PreviousFields FinalFields
        NewFields TemplateEntry Memo SignerEntry NFToken EmitDetails Hook 16:Signer 18:Majority
        DisabledValidator EmittedTxn HookExecution HookDefinition HookParameter HookGrant
        91:AmountEntry MintURIToken HookEmission ImportVLKey ActiveValidator GenesisMint Remark""",
    ("STArray", 15): """
        3:Signers SignerEntries Template Necessary Sufficient AffectedNodes Memos NFTokens Hooks
        16:Majorities DisabledValidators HookExecutions HookParameters HookGrants 92:Amounts
        HookEmissions ImportVLKeys ActiveValidators GenesisMints Remarks""",
    ("UInt8", 16): """
        1:CloseResolution Method TransactionResult 16:TickSize UNLModifyDisabling HookResult""",
    ("Hash160", 17): """
        1:TakerPaysCurrency TakerPaysIssuer TakerGetsCurrency TakerGetsIssuer""",
    ("PathSet", 18): """
        1:Paths""",
    ("Vector256", 19): """
        1:Indexes Hashes Amendments NFTokenOffers HookNamespaces 99:URITokenIDs""",
}
FIELDS = {
    name: Field(code << 16 | nth, name, kind)
    for (kind, code), names in _KINDS.items()
    for name, nth in _numbered(names).items()
}
BY_CODE = {field.code: field for field in FIELDS.values()}
NOT_SIGNED = frozenset({"TxnSignature", "Signers", "Signature", "MasterSignature"})

TRANSACTION_TYPES = _numbered("""
    0:Payment EscrowCreate EscrowFinish AccountSet EscrowCancel SetRegularKey NicknameSet
    OfferCreate OfferCancel Contract TicketCreate SpinalTap SignerListSet PaymentChannelCreate
    PaymentChannelFund PaymentChannelClaim CheckCreate CheckCash CheckCancel DepositPreauth TrustSet
    AccountDelete SetHook 25:NFTokenMint NFTokenBurn NFTokenCreateOffer NFTokenCancelOffer
    NFTokenAcceptOffer Clawback 45:URITokenMint URITokenBurn URITokenBuy URITokenCreateSellOffer
    URITokenCancelSellOffer 92:Cron CronSet SetRemarks Remit GenesisMint Import ClaimReward Invoke
    Amendment Fee UNLModify EmitFailure UNLReport
""")
ENTRY_TYPES = _numbered("""
    55:NFTokenOffer 65:Cron 67:Check HookDefinition EmittedTxn 72:Hook ImportVLSequence
    78:NegativeUNL 80:NFTokenPage 82:UNLReport SignerList Ticket URIToken 97:AccountRoot 99:Contract
    DirectoryNode 102:Amendments GeneratorMap LedgerHashes 110:Nickname Offer DepositPreauth
    114:RippleState FeeSettings 117:Escrow HookState 120:PayChannel
""")
RESULTS = _numbered("""
    -399:telLOCAL_ERROR telBAD_DOMAIN telBAD_PATH_COUNT telBAD_PUBLIC_KEY telFAILED_PROCESSING
    telINSUF_FEE_P telNO_DST_PARTIAL telCAN_NOT_QUEUE telCAN_NOT_QUEUE_BALANCE
    telCAN_NOT_QUEUE_BLOCKS telCAN_NOT_QUEUE_BLOCKED telCAN_NOT_QUEUE_FEE telCAN_NOT_QUEUE_FULL
    telWRONG_NETWORK telREQUIRES_NETWORK_ID telNETWORK_ID_MAKES_TX_NON_CANONICAL
    telNON_LOCAL_EMITTED_TXN telIMPORT_VL_KEY_NOT_RECOGNISED telCAN_NOT_QUEUE_IMPORT
    -299:temMALFORMED temBAD_AMOUNT temBAD_CURRENCY temBAD_EXPIRATION temBAD_FEE temBAD_ISSUER
    temBAD_LIMIT temBAD_OFFER temBAD_PATH temBAD_PATH_LOOP temBAD_REGKEY temBAD_SEND_NATIVE_LIMIT
    temBAD_SEND_NATIVE_MAX temBAD_SEND_NATIVE_NO_DIRECT temBAD_SEND_NATIVE_PARTIAL
    temBAD_SEND_NATIVE_PATHS temBAD_SEQUENCE temBAD_SIGNATURE temBAD_SRC_ACCOUNT
    temBAD_TRANSFER_RATE temDST_IS_SRC temDST_NEEDED temINVALID temINVALID_FLAG temREDUNDANT
    temRIPPLE_EMPTY temDISABLED temBAD_SIGNER temBAD_QUORUM temBAD_WEIGHT temBAD_TICK_SIZE
    temINVALID_ACCOUNT_ID temCANNOT_PREAUTH_SELF temINVALID_COUNT temUNCERTAIN temUNKNOWN
    temSEQ_AND_TICKET temBAD_NFTOKEN_TRANSFER_FEE -253:temHOOK_DATA_TOO_LARGE -199:tefFAILURE
    tefALREADY tefBAD_ADD_AUTH tefBAD_AUTH tefBAD_LEDGER tefCREATED tefEXCEPTION tefINTERNAL
    tefNO_AUTH_REQUIRED tefPAST_SEQ tefWRONG_PRIOR tefMASTER_DISABLED tefMAX_LEDGER tefBAD_SIGNATURE
    tefBAD_QUORUM tefNOT_MULTI_SIGNING tefBAD_AUTH_MASTER tefINVARIANT_FAILED tefTOO_BIG
    tefNO_TICKET tefNFTOKEN_IS_NOT_TRANSFERABLE tefPAST_IMPORT_SEQ tefPAST_IMPORT_VL_SEQ
    tefNONDIR_EMIT tefIMPORT_BLACKHOLED -99:terRETRY terFUNDS_SPENT terINSUF_FEE_B terNO_ACCOUNT
    terNO_AUTH terNO_LINE terOWNERS terPRE_SEQ terLAST terNO_RIPPLE terQUEUED terPRE_TICKET
    -86:terNO_HOOK 0:tesSUCCESS tesPARTIAL 100:tecCLAIM tecPATH_PARTIAL tecUNFUNDED_ADD
    tecUNFUNDED_OFFER tecUNFUNDED_PAYMENT tecFAILED_PROCESSING 121:tecDIR_FULL tecINSUF_RESERVE_LINE
    tecINSUF_RESERVE_OFFER tecNO_DST tecNO_DST_INSUF_NATIVE tecNO_LINE_INSUF_RESERVE
    tecNO_LINE_REDUNDANT tecPATH_DRY tecUNFUNDED tecNO_ALTERNATIVE_KEY tecNO_REGULAR_KEY tecOWNERS
    tecNO_ISSUER tecNO_AUTH tecNO_LINE tecINSUFF_FEE tecFROZEN tecNO_TARGET tecNO_PERMISSION
    tecNO_ENTRY tecINSUFFICIENT_RESERVE tecNEED_MASTER_KEY tecDST_TAG_NEEDED tecINTERNAL tecOVERSIZE
    tecCRYPTOCONDITION_ERROR tecINVARIANT_FAILED tecEXPIRED tecDUPLICATE tecKILLED
    tecHAS_OBLIGATIONS tecTOO_SOON tecHOOK_REJECTED tecMAX_SEQUENCE_REACHED
    tecNO_SUITABLE_NFTOKEN_PAGE tecNFTOKEN_BUY_SELL_MISMATCH tecNFTOKEN_OFFER_TYPE_MISMATCH
    tecCANT_ACCEPT_OWN_NFTOKEN_OFFER tecINSUFFICIENT_FUNDS tecOBJECT_NOT_FOUND
    tecINSUFFICIENT_PAYMENT 169:tecREQUIRES_FLAG tecPRECISION_LOSS 187:tecINSUF_RESERVE_SELLER
    tecIMMUTABLE tecTOO_MANY_REMARKS tecHAS_HOOK_STATE 255:tecLAST_POSSIBLE_ENTRY
""")
