// A paid job. Seats go to the first who stake; each moment, those who agree with the majority
// earn the rate from the founder's escrow, and the others lose their seats.
//
// funding -> bidding -> executing -> completed -> closed, or to cancelled from the first three.
#define KIND 2
#define MAX_MOMENTS 1000000
#include "cluster.h"

INLINE void found(void) {
    const struct terms *terms = &cluster.terms;
    DEMAND(terms->rate && terms->moments && terms->moments <= MAX_MOMENTS, "bad_terms");
    DEMAND(terms->rate <= MAX_DROPS / terms->moments / terms->seats, "bad_terms");
    cluster.phase = FUNDING;
}

INLINE void funded(void) {
    u64 budget = cluster.terms.rate * cluster.terms.moments * cluster.terms.seats;
    if (cluster.phase == FUNDING && cluster.escrow.owed >= budget)
        cluster.phase = BIDDING;
}

INLINE void admit(u32 slot) {
    DEMAND(COUNT(cluster.seated) < cluster.terms.seats, "no_seat");
    cluster.seated |= BIT(slot);
    if (cluster.phase == BIDDING && COUNT(cluster.seated) == cluster.terms.seats) {
        cluster.phase = EXECUTING;
        cluster.start = ledger_seq();
    }
}

INLINE u64 running(void) { return cluster.seated; }

// Silence counts against a hash, so that one member cannot unseat the rest by reporting alone.
INLINE u64 electorate(u64 reported, u64 silent) { return reported | silent; }

INLINE void decide(u64 agreeing, u64 against, u64 now) {
    cluster.seated &= ~against;
    EACH_SLOT(slot) {
        u64 pay = agreeing >> slot & 1 ? cluster.terms.rate : 0;
        members[slot].accrued += pay;
        members[slot].purse.owed += pay;
    }
    cluster.escrow.owed -= COUNT(agreeing) * cluster.terms.rate;
    cluster.accrued += COUNT(agreeing) * cluster.terms.rate;
    if (now >= cluster.terms.moments)
        cluster.phase = COMPLETED;
}

INLINE int dismissible(u32 slot) { return !(cluster.seated & BIT(slot)); }
