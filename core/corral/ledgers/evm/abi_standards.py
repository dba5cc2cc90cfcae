"""The common standards, by which a call is read when the owner has no ABI for its contract."""

from corral.ledgers.evm.abi import parse_signature

_FUNCTIONS = {
    "ERC-20": ["transfer(address to, uint256 amount)"],
    # The two share these selectors. In ERC-721 the number names a token.
    "ERC-20 or ERC-721": [
        "approve(address spender, uint256 amountOrTokenId)",
        "transferFrom(address from, address to, uint256 amountOrTokenId)",
    ],
    "ERC-721": [
        "safeTransferFrom(address from, address to, uint256 tokenId)",
        "safeTransferFrom(address from, address to, uint256 tokenId, bytes data)",
        "setApprovalForAll(address operator, bool approved)",
    ],
    "WETH": ["deposit()", "withdraw(uint256 amount)"],
    "ERC-4626": [
        "deposit(uint256 assets, address receiver)",
        "mint(uint256 shares, address receiver)",
        "withdraw(uint256 assets, address receiver, address owner)",
        "redeem(uint256 shares, address receiver, address owner)",
    ],
}
STANDARDS = {
    function.selector: (standard, function)
    for standard, texts in _FUNCTIONS.items()
    for function in map(parse_signature, texts)
}
# The parameters that count units of the very contract that is called.
OWN_UNITS = {"amount", "amountOrTokenId", "shares"}
GRANTS = {
    parse_signature(text).selector
    for text in (
        "approve(address, uint256)",
        "increaseAllowance(address, uint256)",
        "setApprovalForAll(address, bool)",
    )
}
