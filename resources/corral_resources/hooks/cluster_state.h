// What every cluster publishes in its Hook state. Numbers are little-endian; nothing is padded.
// corral/ledgers/xahau/cluster_state.py reads the same layout.
#pragma once

#define VERSION 1
#define MAX_SEATS 32
#define MAX_MEMBERS 48
#define MIN_STAKE 1000000
#define MAX_DROPS 100000000000000000ULL
#define MAX_MOMENT_LEDGERS 1000000
#define PATIENCE (30 * 86400) // seconds that a leaver has to accept its last payout

enum phase { FUNDING, BIDDING, EXECUTING, COMPLETED, CANCELLED, CLOSED };
enum standing { WAITING, AGREES, DIVERGES, SILENT };
enum payout { UNTROUBLED, FAILED, LAST_TRY };

// Drops on their way out. They are `owed`, or `paying` while an emitted payment is undecided.
struct purse {
    u64 owed;
    u64 paying; // with that payment's fee
    u64 fee;
    u64 payment; // how its hash starts
};

// Fixed at founding.
struct terms {
    u8 version, kind, seats, threshold;
    u32 moment_ledgers;
    u64 stake, rate;
    u32 moments;
    u8 founder[20];
    u8 contract[32];
};

// Under the key "C". Bit n of `taken` and `seated` is the member in slot n.
struct cluster {
    struct terms terms;
    u32 phase, cursor, quorum_lost;
    u32 start; // the first ledger of moment 0, or 0 while no moments pass
    u64 moment; // the one whose reports are not counted yet
    u64 taken, seated, accrued;
    struct purse escrow;
    u8 majority[32];
};

// What a candidate declares.
struct application {
    u8 payout[20];
    u8 node[32];
    u8 endpoint[60];
};

// Under "M" and the slot's number. Moments count from 1 here, so that 0 is never.
struct member {
    u8 account[20];
    struct application declared;
    u8 token[32];
    u8 checkpoint[32];
    u32 reported;
    union {
        u32 joined;
        u32 left; // once it is leaving: since when, in the ledger's time
    };
    u8 standing, leaving, burnt, payout;
    u64 accrued;
    u64 burn; // how the hash of an undecided burn starts
    struct purse purse;
};

_Static_assert(sizeof(struct terms) == 80, "terms");
_Static_assert(sizeof(struct cluster) == 192, "cluster");
_Static_assert(sizeof(struct member) == 256, "member");
