// An unpaid, lasting cluster. Each moment the seats go to candidates who agree with the majority,
// in turn if there are more of them than seats.
#define KIND 1
#define IDLE_MOMENTS 4
#include "cluster.h"

INLINE void found(void) {
    DEMAND(!cluster.terms.rate && !cluster.terms.moments, "bad_terms");
    cluster.phase = BIDDING;
    cluster.start = ledger_seq();
}

INLINE void funded(void) {}

INLINE void admit(u32 slot) {}

INLINE u64 running(void) { return cluster.taken; }

// Seat holders decide, so newcomers cannot outvote them. Once they have all gone silent the
// candidates do, so that the cluster outlives them.
INLINE u64 electorate(u64 reported, u64 silent) {
    return reported & cluster.seated ? reported & cluster.seated : reported;
}

// The turn moves on by one member a moment: HotPocket halts if much of its UNL changes at once.
INLINE void decide(u64 agreeing, u64 against, u64 now) {
    if (!agreeing)
        return;
    u64 seated = 0, from = cluster.cursor;
    EACH_SLOT(step) {
        u32 slot = (from + step) % MAX_MEMBERS;
        if (agreeing & BIT(slot) && COUNT(seated) < cluster.terms.seats) {
            if (!seated)
                cluster.cursor = slot + 1;
            seated |= BIT(slot);
        }
    }
    cluster.seated = seated;
    cluster.phase = EXECUTING;
}

INLINE int dismissible(u32 slot) {
    const struct member *member = &members[slot];
    u32 heard = member->reported ? member->reported : member->joined;
    return cluster.moment >= heard + IDLE_MOMENTS;
}
