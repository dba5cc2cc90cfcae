// A public list of agents. One Remit pays the fee, mints the identity token and declares the owner.
//
// A declared owner is only a claim until that account confirms it. The account's own first Invoke
// sets the fee, which then never changes.
#include "hook.h"

#define DEMAND(condition, words) REQUIRE(condition, words, 100)
#define PARAMETER(value, name) (otxn_param(&(value), sizeof(value), TEXT(name)) == sizeof(value))
#define POSITIVE (1ULL << 62) // marks an amount of XAH
#define URI "corral:agent"    // the same for all, so that an address alone leads to its token

enum { VERSION = 1, MAX_DESCRIPTOR = 170 };
enum { CLAIMED, CONFIRMED, SUCCEEDED };

struct __attribute__((packed)) terms {
    u8 version;
    u8 fee[8];
};

// Kept under the agent's account. The descriptor takes only the room that it needs.
struct __attribute__((packed)) entry {
    u8 version;
    u8 owner[20];
    u8 fee[8];
    u8 ledger[4];
    u8 token[32];
    u8 status;
    u8 successor[20];
    u8 descriptor[MAX_DESCRIPTOR];
};
enum { FIXED = sizeof(struct entry) - MAX_DESCRIPTOR };

static struct entry entry, other;

INLINE i64 save(const u8 *agent, i64 size) {
    DEMAND(state_set(&entry, size, agent, 20) == size, "no_reserve");
    return accept(0, 0, 0);
}

INLINE i64 enrol(const u8 *agent, const struct terms *terms) {
    u8 amount[48], owner[20];
    DEMAND(PARAMETER(owner, "OWNER") && !SAME(owner, agent, 20), "bad_owner");

    otxn_slot(1);
    DEMAND(slot_subfield(1, sfURITokenIDs, 2) < 0, "bad_token");
    DEMAND(slot_subfield(1, sfAmounts, 2) == 2 && slot_count(2) == 1, "bad_fee");
    DEMAND(slot_subarray(2, 0, 3) == 3 && slot_subfield(3, sfAmount, 4) == 4, "bad_fee");
    DEMAND(slot(BUF(amount), 4) == 8 && get64(amount) == (POSITIVE | get64(terms->fee)), "bad_fee");

    // Without flags, whoever holds the agent's key cannot burn the token and the memory on it.
    u8 uri[sizeof URI];
    DEMAND(slot_subfield(1, sfMintURIToken, 5) == 5 && slot_subfield(5, sfFlags, 6) < 0, "bad_token");
    DEMAND(slot_subfield(5, sfURI, 6) == 6 && slot(BUF(uri), 6) == sizeof uri, "bad_token");
    DEMAND(SAME(uri + 1, URI, sizeof URI - 1), "bad_token");

    // The ledger refuses a second token, so a known agent gets here only to replace a burnt one.
    if (state(&entry, sizeof entry, agent, 20) >= FIXED)
        DEMAND(SAME(entry.owner, owner, 20), "other_owner");
    i64 described = otxn_param(BUF(entry.descriptor), TEXT("ABOUT"));
    DEMAND(described >= 0 || described == ABSENT, "bad_descriptor");

    // The token is minted after this Hook has run, so its id is worked out here.
    static u8 seed[2 + 20 + sizeof URI - 1] = {0, 'U'};
    COPY(seed + 2, agent, 20);
    COPY(seed + 22, URI, sizeof URI - 1);
    util_sha512h(BUF(entry.token), BUF(seed));
    entry.version = VERSION;
    COPY(entry.owner, owner, 20);
    COPY(entry.fee, terms->fee, 8);
    put32(entry.ledger, ledger_seq());
    return save(agent, FIXED + (described < 0 ? 0 : described));
}

// The declared owner confirms an agent, or names the agent that follows it.
INLINE i64 vouch(const u8 *sender) {
    u8 agent[20], next[20];
    DEMAND(PARAMETER(agent, "AGENT"), "bad_request");
    i64 size = state(&entry, sizeof entry, agent, 20);
    DEMAND(size >= FIXED, "not_registered");
    DEMAND(SAME(entry.owner, sender, 20), "not_owner");
    DEMAND(entry.status != SUCCEEDED, "succeeded");
    entry.status = CONFIRMED;
    i64 named = otxn_param(BUF(next), TEXT("NEXT"));
    if (named != ABSENT) {
        // Only an agent without a successor can become one, so no line of them runs in a circle.
        DEMAND(named == 20 && !SAME(next, agent, 20), "bad_successor");
        DEMAND(state(&other, sizeof other, next, 20) >= FIXED, "bad_successor");
        DEMAND(other.status == CONFIRMED && SAME(other.owner, sender, 20), "bad_successor");
        entry.status = SUCCEEDED;
        COPY(entry.successor, next, 20);
    }
    return save(agent, size);
}

i64 hook(u32 reserved) {
    BEGIN();
    u8 self[20], sender[20];
    struct terms terms;
    hook_account(BUF(self));
    otxn_field(BUF(sender), sfAccount);
    int open = state(&terms, sizeof terms, TEXT("C")) == sizeof terms;
    if (SAME(sender, self, 20)) {
        terms.version = VERSION;
        if (!open && PARAMETER(terms.fee, "FEE"))
            DEMAND(state_set(&terms, sizeof terms, TEXT("C")) == sizeof terms, "no_reserve");
        return accept(0, 0, 0);
    }
    DEMAND(open, "not_open");
    return otxn_type() == ttRemit ? enrol(sender, &terms) : vouch(sender);
}
