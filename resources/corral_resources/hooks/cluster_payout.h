// Paying a purse out and burning a leaver's token. Both are emitted, land a ledger later, and can
// fail by themselves, so a record is kept until `cbak` has heard how each of them ended.
#pragma once

// Never 0, which stands for none.
INLINE u64 name_of(const u8 *hash) { return get64(hash) | 1; }

// Empties the purse into a payment, unless that would cost more than it holds.
INLINE void send_purse(struct purse *purse, const u8 *to) {
    u8 tx[EMIT_ROOM + 40], hash[32];
    u8 *amount = put_account(emit_begin(tx, ttPayment), sfDestination, to);
    u8 *end = put_drops(amount, sfAmount, 1);
    // The fee depends on the payee's Hooks, and comes out of the amount: hence no emit_end.
    u32 size = end - tx + etxn_details(end, 138);
    i64 fee = etxn_fee_base(tx, size);
    DEMAND(fee > 0, "not_emitted");
    if (purse->owed <= (u64)fee)
        return;
    put_drops(amount, sfAmount, purse->owed - fee);
    put_drops(tx + EMIT_FEE_AT, sfFee, fee);
    DEMAND(emit(hash, 32, tx, size) == 32, "not_emitted");
    purse->payment = name_of(hash);
    purse->paying = purse->owed;
    purse->fee = fee;
}

INLINE void burn_token(struct member *member) {
    u8 tx[EMIT_ROOM + 40], hash[32];
    u8 *end = put_hash(emit_begin(tx, ttURITokenBurn), sfURITokenID, member->token);
    DEMAND(emit_end(tx, end, hash) > 0, "not_emitted");
    member->burn = name_of(hash);
}

INLINE void release_if_done(u32 slot) {
    const struct member *member = &members[slot];
    if (member->burnt && !member->purse.owed && !member->purse.paying)
        cluster.taken &= ~BIT(slot);
}

INLINE void pay_out(u32 slot) {
    struct member *member = slot == FOUNDER ? 0 : &members[slot];
    struct purse *purse = member ? &member->purse : &cluster.escrow;
    int last = !member || member->leaving;
    DEMAND(!purse->paying && !(member && member->burn), "paying");
    etxn_reserve(2);

    send_purse(purse, member ? member->declared.payout : cluster.terms.founder);
    // A last remnant that is not worth its fee stays behind, or nothing could ever close.
    DEMAND(purse->paying || last, "nothing_owed");
    purse->owed = 0;
    if (member && last && !member->burnt)
        burn_token(member);
    if (member)
        release_if_done(slot);
}

// A payment that failed in a ledger has burnt its fee; one that expired has not.
INLINE void settle(struct purse *purse, int failed, int expired) {
    if (failed)
        purse->owed += purse->paying - (expired ? 0 : purse->fee);
    purse->paying = purse->fee = purse->payment = 0;
}

i64 cbak(u32 what) {
    BEGIN();
    u8 hash[32];
    int expired = what & 1, failed = emission_failed(what);
    load_cluster();
    otxn_id(hash, 32, 0);
    u64 name = name_of(hash);

    u64 named = 0;
    EACH_SLOT(slot) {
        if (!(cluster.taken >> slot & 1))
            continue;
        load_member(slot);
        named |= (u64)(members[slot].burn == name || members[slot].purse.payment == name) << slot;
    }
    if (cluster.escrow.payment == name) {
        settle(&cluster.escrow, failed, expired);
    } else if (named) {
        u32 own = __builtin_ctzll(named);
        struct member *member = &members[own];
        if (member->burn == name) {
            member->burn = 0;
            member->burnt = !failed;
        } else {
            int refused = failed && !expired;
            settle(&member->purse, failed, expired);
            if (refused && member->payout == LAST_TRY) {
                cluster.escrow.owed += member->purse.owed;
                member->purse.owed = 0;
            }
            member->payout = refused ? FAILED : UNTROUBLED;
        }
        release_if_done(own);
        save_member(own);
    }
    return finish();
}
