// The anatomy that every cluster shares: its account, registration, published state, the count of
// each moment's checkpoints, payout and burn. A kind defines KIND and the seven functions below.
//
// The account always holds its escrow and each member's stake and purse. A payment's fee comes out
// of the purse that it empties; a burn's comes out of the reserve that the token frees.
#pragma once
#include "hook.h"
#include "cluster_state.h"

#define BIT(slot) (1ULL << (slot))
#define COUNT(slots) ((u64)__builtin_popcountll(slots))
// The count is constant, so this loop is tested at its end. With LOOP's test at the start, the
// compiler lays the code that follows a branching loop inside it, where each round counts it.
#define EACH_SLOT(slot) \
    for (u32 slot = 0; slot < MAX_MEMBERS; slot++) if (_g(__COUNTER__ + 1, MAX_MEMBERS), 1)
// The words are a code, which cluster_hooks.py explains.
#define DEMAND(condition, words) REQUIRE(condition, words, 1)
#define PARAMETER(value, name) (otxn_param(&(value), sizeof(value), TEXT(name)) == sizeof(value))
#define FOUNDER MAX_MEMBERS // in place of a slot
#define NOBODY 255
#define POSITIVE (1ULL << 62) // marks an amount of XAH
#define PARTIAL_PAYMENT 0x20000

static struct cluster cluster;
static struct member members[MAX_MEMBERS];
static u8 self[20];
static const u8 zeros[32];

// Checks the kind's own terms, and sets the first phase.
INLINE void found(void);
// The escrow has grown.
INLINE void funded(void);
// A candidate takes this slot, unless the rule refuses it.
INLINE void admit(u32 slot);
// Whose checkpoints are judged.
INLINE u64 running(void);
// Of those, whose voices count. A majority is more than half of them.
INLINE u64 electorate(u64 reported, u64 silent);
// A moment has ended, and `now` is the present one. Without a majority, both sets are empty.
INLINE void decide(u64 agreeing, u64 against, u64 now);
// Whether anyone may pay this member out while the cluster runs.
INLINE int dismissible(u32 slot);

INLINE int ended(void) { return cluster.phase >= COMPLETED; }

INLINE int load_cluster(void) {
    hook_account(self, 20);
    return state(&cluster, sizeof cluster, "C", 1) == sizeof cluster;
}

INLINE void load_member(u32 slot) {
    u16 key = 'M' | slot << 8;
    state(&members[slot], sizeof(struct member), &key, 2);
}

INLINE void save_member(u32 slot) {
    u16 key = 'M' | slot << 8;
    u32 size = cluster.taken >> slot & 1 ? sizeof(struct member) : 0;
    DEMAND(state_set(size ? &members[slot] : 0, size, &key, 2) == size, "no_reserve");
}

INLINE i64 finish(void) {
    if (ended() && !cluster.taken && !cluster.escrow.owed && !cluster.escrow.paying)
        cluster.phase = CLOSED;
    DEMAND(state_set(&cluster, sizeof cluster, "C", 1) == sizeof cluster, "no_reserve");
    return accept(0, 0, 0);
}

#include "cluster_payout.h"

// Judges the reports of `cluster.moment`, and says whose records changed.
INLINE u64 count_moment(u64 now, u64 reported, u64 excused) {
    u64 judged = running();
    reported &= judged;
    u64 silent = judged & ~reported & ~excused, voters = electorate(reported, silent);

    // Boyer and Moore's vote: if any hash has a majority, it is the one left leading.
    const u8 *leader = members[0].checkpoint;
    i32 lead = 0;
    EACH_SLOT(slot) {
        if (!((voters & reported) >> slot & 1))
            continue;
        if (!lead)
            leader = members[slot].checkpoint;
        lead += SAME(leader, members[slot].checkpoint, 32) ? 1 : -1;
    }
    u64 agreeing = 0;
    EACH_SLOT(slot) agreeing |= (u64)SAME(leader, members[slot].checkpoint, 32) << slot;
    agreeing &= reported;

    int majority = 2 * COUNT(agreeing & voters) > COUNT(voters);
    u64 against = majority ? (reported | silent) & ~agreeing : 0;
    agreeing = majority ? agreeing : 0;
    COPY(cluster.majority, majority ? leader : zeros, 32);
    cluster.quorum_lost = !majority || now > cluster.moment + 1;
    EACH_SLOT(slot) {
        if (judged >> slot & 1)
            members[slot].standing = (agreeing >> slot & 1) * AGREES +
                                     (against >> slot & 1) * (SILENT - (reported >> slot & 1));
    }
    decide(agreeing, against, now);
    cluster.moment = now;
    return judged;
}

// A Remit of the stake that mints the member's token. Gives the slot.
INLINE u32 join(const u8 *sender, const struct application *declared) {
    DEMAND(cluster.phase == BIDDING || cluster.phase == EXECUTING, "not_open");
    u32 at = __builtin_ctzll(~cluster.taken);
    DEMAND(at < MAX_MEMBERS, "no_seat");
    // A node emits no payment to either, so such a member could never be paid out and dismissed.
    DEMAND(!SAME(declared->payout, self, 20) && !SAME(declared->payout, zeros, 20), "bad_bid");

    otxn_slot(1);
    DEMAND(slot_subfield(1, sfURITokenIDs, 2) < 0, "bad_bid");
    DEMAND(slot_subfield(1, sfAmounts, 2) == 2 && slot_count(2) == 1, "bad_stake");
    u64 amount[6];
    DEMAND(slot_subarray(2, 0, 3) == 3 && slot_subfield(3, sfAmount, 4) == 4, "bad_stake");
    DEMAND(slot(amount, sizeof amount, 4) == 8, "bad_stake");
    DEMAND(__builtin_bswap64(amount[0]) == (POSITIVE | cluster.terms.stake), "bad_stake");

    // Its minter must not be able to burn the token, nor to stand in the way of our burning it.
    DEMAND(slot_subfield(1, sfMintURIToken, 5) == 5, "bad_bid");
    DEMAND(slot_subfield(5, sfFlags, 6) < 0 && slot_subfield(5, sfURI, 6) == 6, "bad_bid");
    // The token is minted after this Hook has run, so its id is worked out here. The URI arrives
    // behind a byte of length, which the end of the minter's account then replaces.
    static u8 seed[2 + 20 + 192] = {0, 'U'};
    i64 size = slot(seed + 21, 1 + 192, 6);
    DEMAND(size > 1, "bad_bid");
    COPY(seed + 2, sender, 20);

    struct member *member = &members[at];
    util_sha512h(member->token, 32, seed, 21 + size);
    COPY(member->account, sender, 20);
    otxn_param(&member->declared, sizeof *declared, "JOIN", 4);
    member->joined = cluster.start ? cluster.moment + 1 : 0;
    cluster.taken |= BIT(at);
    admit(at);
    return at;
}

// Takes the checkpoint from the member's token: a Remark of the moment's number and a hash.
INLINE void take_report(struct member *member) {
    static u8 keylet[34] = {0, 'U'};
    struct __attribute__((packed)) { u8 size; u32 moment; u8 hash[32]; } value;
    u8 name[12];
    COPY(keylet + 2, member->token, 32);
    // Remarks are sorted by name, and this one is to be the first.
    DEMAND(slot_set(keylet, 34, 1) == 1 && slot_subfield(1, sfRemarks, 2) == 2, "no_checkpoint");
    DEMAND(slot_subarray(2, 0, 3) == 3 && slot_subfield(3, sfRemarkName, 4) == 4, "no_checkpoint");
    DEMAND(slot(name, sizeof name, 4) == sizeof name, "no_checkpoint");
    DEMAND(SAME(name, "\13_checkpoint", 12), "no_checkpoint");
    DEMAND(slot_subfield(3, sfRemarkValue, 4) == 4, "no_checkpoint");
    DEMAND(slot(&value, sizeof value, 4) == sizeof value, "no_checkpoint");
    DEMAND(value.moment == cluster.moment, "moment_over");
    COPY(member->checkpoint, value.hash, 32);
    member->reported = cluster.moment + 1;
}

// The account's own keys can found a cluster, and can then do nothing until it has closed.
INLINE i64 own_transaction(int founded, i64 type) {
    DEMAND(!founded || cluster.phase == CLOSED, "locked");
    struct terms *terms = &cluster.terms;
    if (founded || type != ttInvoke || !PARAMETER(*terms, "TERMS"))
        return accept(0, 0, 0);
    DEMAND(terms->version == VERSION && terms->kind == KIND, "bad_terms");
    DEMAND(terms->seats && terms->seats <= MAX_SEATS, "bad_terms");
    DEMAND(terms->threshold && terms->threshold <= 100, "bad_terms");
    DEMAND(terms->moment_ledgers >= 2 && terms->moment_ledgers <= MAX_MOMENT_LEDGERS, "bad_terms");
    DEMAND(terms->stake >= MIN_STAKE && terms->stake <= MAX_DROPS, "bad_terms");
    DEMAND(!SAME(terms->founder, self, 20), "bad_terms");
    found();
    return finish();
}

INLINE i64 take_funds(int by_founder) {
    u64 amount[6];
    u32 flags = 0;
    otxn_field(&flags, 4, sfFlags);
    DEMAND(by_founder, "not_founder");
    DEMAND(!ended(), "ended");
    DEMAND(otxn_field(amount, sizeof amount, sfAmount) == 8, "not_xah");
    DEMAND(!(__builtin_bswap32(flags) & PARTIAL_PAYMENT), "not_xah");
    cluster.escrow.owed += __builtin_bswap64(amount[0]) & ~POSITIVE;
    funded();
    return finish();
}

i64 hook(u32 reserved) {
    BEGIN();
    u8 sender[20], verb = 0, target = NOBODY;
    i64 type = otxn_type();
    int founded = load_cluster();
    otxn_field(sender, 20, sfAccount);
    if (SAME(sender, self, 20))
        return own_transaction(founded, type);
    if (!founded || cluster.phase == CLOSED) {
        DEMAND(type == ttPayment && !founded, "not_open");
        return accept(0, 0, 0);
    }
    // A Hook can also be woken as a bystander, by money that goes elsewhere.
    u8 destination[20];
    DEMAND(otxn_field(destination, 20, sfDestination) == 20, "bad_request");
    DEMAND(SAME(destination, self, 20), "bad_request");
    int by_founder = SAME(sender, cluster.terms.founder, 20);
    if (type == ttPayment)
        return take_funds(by_founder);
    static struct application declared;
    DEMAND(type == ttRemit || type == ttInvoke, "bad_request");
    DEMAND(type == ttRemit ? PARAMETER(declared, "JOIN") : PARAMETER(verb, "DO"), "bad_request");

    u32 own = NOBODY;
    u64 reported = 0, excused = 0, changed = 0, same_node = 0;
    EACH_SLOT(slot) {
        if (!(cluster.taken >> slot & 1))
            continue;
        struct member *member = &members[slot];
        load_member(slot);
        own = SAME(member->account, sender, 20) ? slot : own;
        same_node |= SAME(member->declared.node, declared.node, 32);
        reported |= (u64)(member->reported == cluster.moment + 1) << slot;
        // Whoever has just joined may have had no time to report, and a leaver has no need to.
        excused |= (u64)(member->joined == cluster.moment + 1 || member->leaving) << slot;
    }

    DEMAND(verb != 'X' || by_founder, "not_founder");
    DEMAND(verb != 'X' || !ended(), "ended");
    if (cluster.start && !ended()) {
        u64 now = (ledger_seq() - cluster.start) / cluster.terms.moment_ledgers;
        // Cancelling counts the moment so far: a founder cannot dodge pay for work reported.
        if (now > cluster.moment || verb == 'X')
            changed = count_moment(now, reported, excused);
    }

    u32 payee = NOBODY;
    if (type == ttRemit) {
        DEMAND(own == NOBODY, "already_member");
        DEMAND(!same_node, "node_taken");
        changed |= BIT(join(sender, &declared));
    } else if (verb == 'X') {
        cluster.phase = ended() ? cluster.phase : CANCELLED;
    } else if (verb == 'F') {
        DEMAND(by_founder, "not_founder");
        DEMAND(ended(), "not_ended");
        payee = FOUNDER;
    } else if (verb != 'T') {
        u32 slot = verb == 'L' && PARAMETER(target, "SLOT") ? target : own;
        DEMAND(slot < MAX_MEMBERS && cluster.taken >> slot & 1, "not_member");
        struct member *member = &members[slot];
        changed |= BIT(slot);
        if (verb == 'R') {
            DEMAND(cluster.start && !ended(), "not_running");
            DEMAND(running() >> slot & 1 && !member->leaving, "not_seated");
            take_report(member);
        } else {
            DEMAND(verb == 'C' || verb == 'L', "bad_request");
            // Each try costs the member a fee, so a failed last payout is its own to repeat, until
            // it has kept the cluster waiting so long that the founder gets a last try.
            u32 time = ledger_last_time();
            if (slot != own && member->leaving && member->payout != UNTROUBLED) {
                DEMAND(by_founder && time - member->left > PATIENCE, "not_allowed");
                member->payout = LAST_TRY;
            }
            DEMAND(slot == own || ended() || member->leaving || dismissible(slot), "not_allowed");
            if ((verb == 'L' || ended()) && !member->leaving) {
                member->leaving = 1;
                member->left = time;
                member->reported = 0;
                member->purse.owed += cluster.terms.stake;
                cluster.seated &= ~BIT(slot);
            }
            payee = slot;
        }
    }
    if (payee != NOBODY)
        pay_out(payee);
    EACH_SLOT(slot) {
        if (changed >> slot & 1)
            save_member(slot);
    }
    return finish();
}
