// An agent's treasury. The agent has no key to this account: it asks by Invoke, and this Hook
// checks the limits, uses up the payment's id and emits the payment.
//
// The structs are the stored and the wire format, little-endian and without padding.
// core/corral/ledgers/xahau/treasury_codec.py is their other half.

#include "hook.h"

#define PACKED struct __attribute__((packed))
#define NEED(condition, refusal) REQUIRE(condition, "", refusal)
#define ASSIGN(to, from) __builtin_memcpy_inline(&(to), &(from), sizeof(to))
#define VERSION 1
#define MAX_UNITS 9999999999999999ull // what an issued amount holds exactly
#define ISSUED_DECIMALS 8
#define UNIX_2000 946684800
#define EIGHTHS 9 // a payment counts through its own eighth of the period, and eight more
#define PARTS 8   // of a record, and limits or payees in one Invoke
#define PAYEE 25  // bytes of Terms from `to` on: an account, with its tag or without one

enum refusal {
    MALFORMED = 1, NOT_ALLOWED, FROZEN, USED, OVER_LIMIT, OVER_FEES, OVER_COUNT, VOID, UNFUNDED,
    NOT_EMITTED, STALE, NOT_LISTED,
};
enum status { SENT = 1, PAID, CANCELLED };

typedef PACKED { u8 key[33], name[40]; } Signer;

typedef PACKED {
    u8 version, frozen, listed_only;
    u32 epoch, era, nonce, network, number;
    u8 owner[20], identity[20], keeper[20], approver[33], name[32];
    Signer signer;
} Config;

typedef PACKED { u64 per_payment, per_period, period; } Limit;

typedef PACKED {
    Limit limit;
    u64 generation;                              // rises when the period changes
    PACKED { u64 until, amount; } spent[EIGHTHS + 1]; // the last is from before that change
    PACKED { u64 per_payment, per_period, until; } raise;
} Meter;

typedef PACKED { u8 id[32], asset[40]; u64 amount; u8 to[20], tagged; u32 tag; u8 lease[32]; } Terms;
typedef PACKED { u64 deadline; u32 era; u8 signature[64]; } Approval;
typedef PACKED { u8 status; u32 ledger; u8 terms[32], payment[32]; } Use;

// What a callback needs to settle or undo an emitted payment. It is kept under that payment's
// hash, which is all that a callback is told when the payment never reached a ledger.
typedef PACKED { u8 use[32], meter[32]; u64 amount, generation, until, eighth; } Flight;

static Config config;
static Meter meter;
static Flight flight;
static Use use;
static u8 self[20], sender[20], emitted[32];
static u64 now;
static const u8 zeros[40], fees[32] = {[31] = 'F'}, count[32] = {[31] = 'N'};
// The allow-list has a namespace of its own, so that it can be read without every used id.
static const u8 listing[32] = {[31] = 'A'};

INLINE void keep(const void *value, u32 size, const void *key, u32 key_size) {
    NEED(state_set(value, size, key, key_size) >= 0, UNFUNDED);
}

// A node asks for a spare reserve on writing any key that has not been read, even to delete it.
INLINE void rewrite(const void *value, u32 size, const void *key, u32 key_size) {
    static u8 old[256];
    if ((state(BUF(old), key, key_size) > 0) | (size > 0)) keep(value, size, key, key_size);
}

INLINE void keep_config(void) { keep(&config, sizeof config, "C", 1); }

INLINE u64 spent(void) {
    u64 total = 0;
    UNROLLED(i, EIGHTHS + 1)
        total += now < meter.spent[i].until ? meter.spent[i].amount : 0;
    return total;
}

// No span of one period lets more than the limit out; budget frees at most an eighth late.
// `flight` is left describing this charge.
INLINE void charge(const u8 *key, u64 amount, enum refusal refusal) {
    NEED(state(&meter, sizeof meter, key, 32) == sizeof meter, refusal);
    u64 total = spent() + amount;
    int raised = now < meter.raise.until;
    NEED(((amount <= meter.limit.per_payment) | (raised & (amount <= meter.raise.per_payment))) &
         ((total <= meter.limit.per_period) | (raised & (total <= meter.raise.per_period))),
            refusal);
    u64 eighth = now * 8 / meter.limit.period, at = eighth % EIGHTHS;
    u64 until = ((eighth + EIGHTHS) * meter.limit.period + 7) / 8;
    meter.spent[at].amount = amount + (meter.spent[at].until == until ? meter.spent[at].amount : 0);
    meter.spent[at].until = until;
    keep(&meter, sizeof meter, key, 32);
    COPY(flight.meter, key, 32);
    flight.amount = amount;
    flight.generation = meter.generation;
    flight.until = until;
    flight.eighth = at;
}

INLINE xfl issued_amount(u64 digits) {
    u64 exponent = 97 - ISSUED_DECIMALS;
    if (digits < 100000000ull) digits *= 100000000, exponent -= 8;
    if (digits < 1000000000000ull) digits *= 10000, exponent -= 4;
    if (digits < 100000000000000ull) digits *= 100, exponent -= 2;
    if (digits < 1000000000000000ull) digits *= 10, exponent -= 1;
    return 1ull << 62 | exponent << 54 | digits;
}

// An Evernode host takes rent only from the lease's holder, and only with these two parameters.
// They are fixed here, so that the agent can make this account say nothing else to a host.
INLINE u8 *put_extension(u8 *at, const u8 *lease) {
    static const PACKED { u8 bytes[97]; } head = {{
        0xF0, 0x13, // HookParameters, then each one's header, name and value
        0xE0, 0x17, 0x70, 0x18, 32, 'E', 'V', 'R', 1, [38] = 2,
        0x70, 0x19, 14, 'e', 'v', 'n', 'E', 'x', 't', 'e', 'n', 'd', 'L', 'e', 'a', 's', 'e', 0xE1,
        0xE0, 0x17, 0x70, 0x18, 32, 'E', 'V', 'R', 1, [93] = 3,
        0x70, 0x19, 32,
    }};
    __builtin_memcpy_inline(at, &head, sizeof head);
    at += sizeof head;
    COPY(at, lease, 32);
    at[32] = 0xE1, at[33] = 0xF1;
    return at + 34;
}

// Gives the fee, which this account pays.
INLINE u64 emit_payment(const Terms *terms) {
    static u8 tx[EMIT_ROOM + 220];
    etxn_reserve(1);
    u8 *at = put_account(emit_begin(tx, ttPayment), sfDestination, terms->to);
    if (terms->tagged) at = put_number(at, sfDestinationTag, terms->tag);
    at = SAME(terms->asset, zeros, 40)
             ? put_drops(at, sfAmount, terms->amount)
             : put_issued(at, sfAmount, issued_amount(terms->amount), terms->asset);
    if (!SAME(terms->lease, zeros, 32)) at = put_extension(at, terms->lease);
    i64 fee = emit_end(tx, at, emitted);
    NEED(fee >= 0, NOT_EMITTED);
    return fee;
}

INLINE int from_signer(void) {
    // The key is checked too, so that nothing an old key left on that account outlives rotation.
    static u8 key[34];
    return SAME(sender, config.identity, 20) & (otxn_field(key, 34, sfSigningPubKey) == 34) &
           (key[33] == config.signer.key[32]) & SAME(key + 1, config.signer.key, 32);
}

// One of an owner's treasuries, the keeper, lists the devices for all of them.
INLINE int from_device(void) {
    static u8 key[21] = "D", account[20];
    otxn_param(key + 1, 20, "by", 2);
    return (state_foreign(account, 20, key, 21, zeros, 32, config.keeper, 20) == 20) &
           SAME(account, sender, 20);
}

INLINE int is_listed(const u8 *payee) {
    static u8 mark;
    return state_foreign(&mark, 1, payee, PAYEE, listing, 32, self, 20) == 1;
}

// A payment, or with `fuel` a top-up of the identity's fees, which has no id.
INLINE void pay(Terms *terms, int fuel) {
    static PACKED { u8 domain[16]; u32 network; u8 treasury[20]; Terms terms; Approval yes; }
        claim = {.domain = "corral/approve/1"};
    static u8 key[32];
    NEED(!config.frozen, FROZEN);
    NEED((terms->amount - 1 < MAX_UNITS) & !SAME(terms->to, self, 20), MALFORMED);
    u64 fee = emit_payment(terms);
    charge(fees, fee + (fuel ? terms->amount : 0), OVER_FEES);
    flight.amount -= fee; // spent whatever comes of the payment
    if (!fuel) {
        COPY(flight.use, terms->id, 32);
        flight.use[0] = 'U';
        NEED(state(&use, sizeof use, flight.use, 32) == ABSENT, USED);
        if (otxn_param(&claim.yes, sizeof claim.yes, "yes", 3) == sizeof claim.yes) {
            claim.network = config.network;
            COPY(claim.treasury, self, 20);
            ASSIGN(claim.terms, *terms);
            NEED((now <= claim.yes.deadline) & (claim.yes.era == config.era), VOID);
            NEED(util_verify(&claim, sizeof claim - 64, claim.yes.signature, 64,
                                config.approver, 33) == 1, NOT_ALLOWED);
        } else {
            NEED(!config.listed_only | is_listed(terms->to), NOT_LISTED);
            // Each id locks a reserve, so their number has a limit of its own.
            charge(count, 1, OVER_COUNT);
            util_sha512h(key, 32, terms->asset, 40);
            key[0] = 'M';
            charge(key, terms->amount, OVER_LIMIT);
        }
        use.status = SENT;
        use.ledger = ledger_seq();
        util_sha512h(use.terms, 32, terms, sizeof *terms);
        COPY(use.payment, emitted, 32);
        keep(&use, sizeof use, flight.use, 32);
    }
    emitted[0] = 'E';
    keep(&flight, sizeof flight, emitted, 32);
}

// What is spent stays spent. Under a new period it counts, as one sum, for a whole such period.
// A raise has its end in the period's place, and setting the limit ends it too.
INLINE void set_limit(const u8 *key, const Limit *limit, int raise) {
    int known = state(&meter, sizeof meter, key, 32) == sizeof meter;
    NEED((raise ? known : limit->period - 8 < 1ull << 32) & (limit->per_period <= MAX_UNITS),
            MALFORMED);
    if (raise) {
        ASSIGN(meter.raise, *limit);
    } else {
        if (!known | (limit->period != meter.limit.period)) {
            meter.spent[EIGHTHS].amount = known ? spent() : 0;
            meter.spent[EIGHTHS].until = now + limit->period + 1;
            UNROLLED(i, EIGHTHS)
                meter.spent[i].until = 0;
            meter.generation++;
        }
        ASSIGN(meter.limit, *limit);
        meter.raise.until = 0;
    }
    keep(&meter, sizeof meter, key, 32);
}

// A device may narrow the allow-list. Only the owner widens it.
INLINE void edit_list(int owner) {
    static u8 name[2] = "A", edit[PAYEE + 1], on; // a payee, then whether it is listed
    LOOP(i, PARTS, PARTS) {
        name[1] = i;
        if (otxn_param(edit, sizeof edit, name, 2) != sizeof edit) continue;
        u32 listed = edit[PAYEE] != 0;
        NEED(owner | !listed, NOT_ALLOWED);
        if ((u32)is_listed(edit) != listed)
            NEED(state_foreign_set(edit + PAYEE, listed, edit, PAYEE, listing, 32, self, 20) >= 0,
                    UNFUNDED);
    }
    if (otxn_param(&on, 1, "only", 4) == 1) {
        NEED(owner | (on != 0), NOT_ALLOWED);
        config.listed_only = on != 0;
    }
}

// All of the owner's changes in one Invoke happen, or none.
INLINE void manage(void) {
    static PACKED { u8 key[32]; Limit limit; u8 raise; } edit;
    static PACKED { u32 epoch; Signer signer; } rotation;
    static u8 device[41] = "D", name[2], part[256];
    LOOP(i, PARTS, PARTS) {
        name[0] = 'L', name[1] = i;
        if (otxn_param(&edit, sizeof edit, name, 2) == sizeof edit)
            set_limit(edit.key, &edit.limit, edit.raise);
        name[0] = 'R'; // a first byte, then the part; a part of no bytes is deleted
        i64 size = otxn_param(part, sizeof part, name, 2);
        if (size > 0) rewrite(part + 1, size - 1, name, 2);
    }
    if (otxn_param(&rotation, sizeof rotation, "signer", 6) == sizeof rotation) {
        NEED(rotation.epoch == config.epoch, STALE);
        ASSIGN(config.signer, rotation.signer);
        config.epoch++, config.era++;
    }
    i64 size = otxn_param(device + 1, 40, "device", 6); // its name, then its account or nothing
    if (size >= 20) rewrite(device + 21, size - 20, device, 21);
    if (otxn_param(part, 1, "thaw", 4) == 1) config.frozen = 0;
    // After a move to new words. It voids whatever the old approver signed.
    config.era += otxn_param(config.approver, 33, "approver", 8) > 0;
    config.nonce++;
}

i64 hook(u32 reserved) {
    static Terms terms;
    static u8 op; // Manage, Pay, Top up, Cancel, Freeze or Narrow
    BEGIN();
    hook_account(self, 20);
    otxn_field(sender, 20, sfAccount);
    otxn_param(&op, 1, "op", 2);
    now = ledger_last_time() + UNIX_2000;

    int begun = state(&config, sizeof config, "C", 1) == sizeof config;
    if (!begun) { // only this account's own key, which is the owner's, says whose it is
        NEED(SAME(sender, self, 20), NOT_ALLOWED);
        NEED(otxn_param(&config, sizeof config, "config", 6) == sizeof config, MALFORMED);
    }
    NEED(config.version == VERSION, MALFORMED);
    int owner = SAME(sender, self, 20) | SAME(sender, config.owner, 20), signer = from_signer();
    int guardian = owner | from_device(), fuel = op == 'T';

    NEED(((op == 'M') & owner) | (((op == 'P') | fuel) & signer) |
         (((op == 'C') | (op == 'N')) & guardian) | ((op == 'F') & (guardian | signer)),
            NOT_ALLOWED);
    if (op == 'M') manage();
    if ((op == 'M') | (op == 'N')) {
        edit_list(owner);
        keep_config();
    }
    if ((op == 'P') | fuel) {
        NEED(otxn_param(&terms, sizeof terms, "terms", 5) == sizeof terms, MALFORMED);
        NEED(!fuel | (SAME(terms.to, config.identity, 20) & SAME(terms.asset, zeros, 40)),
                MALFORMED);
        pay(&terms, fuel);
    }
    if (op == 'C') {
        NEED(otxn_param(terms.id, 32, "id", 2) == 32, MALFORMED);
        terms.id[0] = 'U';
        NEED(state(&use, sizeof use, terms.id, 32) == ABSENT, USED);
        if (!owner) charge(count, 1, OVER_COUNT); // or a device could lock up the whole balance
        use.status = CANCELLED;
        use.ledger = ledger_seq();
        keep(&use, sizeof use, terms.id, 32);
    }
    if (op == 'F') {
        config.frozen = 1;
        config.era++;
        keep_config();
    }
    return accept(0, 0, 0);
}

// A payment that failed gives back its budget and its id.
i64 cbak(u32 never_applied) {
    BEGIN();
    otxn_id(emitted, 32, 0);
    emitted[0] = 'E';
    NEED(state(&flight, sizeof flight, emitted, 32) == sizeof flight, MALFORMED);
    state_set(0, 0, emitted, 32);
    int failed = emission_failed(never_applied);
    if (state(&use, sizeof use, flight.use, 32) == sizeof use) {
        use.status = PAID;
        use.ledger = ledger_seq();
        state_set(&use, failed ? 0 : sizeof use, flight.use, 32);
    }
    state(&meter, sizeof meter, flight.meter, 32);
    if (failed & (meter.generation == flight.generation) &
        (meter.spent[flight.eighth].until == flight.until)) {
        meter.spent[flight.eighth].amount -= flight.amount;
        state_set(&meter, sizeof meter, flight.meter, 32);
    }
    return accept(0, 0, 0);
}
