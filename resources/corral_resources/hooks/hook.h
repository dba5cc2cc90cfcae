// What Corral's Hooks share: the node's functions, and helpers that keep to its guard rules.
//
// A Hook may call only the node, so every helper is inlined. Each loop opens with a guard, whose
// bound counts all of its rounds in one execution, and blocks nest at most 16 deep.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef i64 xfl;

#define INLINE static inline __attribute__((always_inline, unused))
#define BUF(array) (array), sizeof(array)
#define TEXT(literal) (literal), (sizeof(literal) - 1)

// Output comes first, as a pointer and its room. A negative result is an error.
i32 _g(u32 id, u32 most) __attribute__((noduplicate));
i64 accept(const void *words, u32, i64 code);
i64 rollback(const void *words, u32, i64 code);

i64 hook_account(void *out, u32);
i64 hook_hash(void *out, u32, i32 position);
i64 hook_param(void *out, u32, const void *name, u32);
i64 hook_again(void);
i64 fee_base(void);
i64 ledger_seq(void);
i64 ledger_last_time(void); // seconds since 2000
i64 ledger_last_hash(void *out, u32);
i64 ledger_nonce(void *out, u32);

i64 otxn_type(void);
i64 otxn_id(void *out, u32, u32 flags);
i64 otxn_field(void *out, u32, u32 field);
i64 otxn_param(void *out, u32, const void *name, u32);
i64 otxn_slot(u32 into);
i64 meta_slot(u32 into);

i64 state(void *out, u32, const void *key, u32);
i64 state_set(const void *data, u32, const void *key, u32);
i64 state_foreign(void *out, u32, const void *key, u32, const void *space, u32,
                  const void *account, u32);
i64 state_foreign_set(const void *data, u32, const void *key, u32, const void *space, u32,
                      const void *account, u32);

i64 slot(void *out, u32, u32 number); // a Blob comes with its length before it
i64 slot_set(const void *keylet, u32, u32 into);
i64 slot_subfield(u32 parent, u32 field, u32 into);
i64 slot_subarray(u32 parent, u32 position, u32 into);
i64 slot_count(u32 number);
i64 slot_size(u32 number);
i64 slot_type(u32 number, u32 ask_if_native);
i64 slot_clear(u32 number);
xfl slot_float(u32 number); // XAH comes in whole units, not drops

i64 util_sha512h(void *out, u32, const void *data, u32);
i64 util_verify(const void *data, u32, const void *signature, u32, const void *key, u32);
i64 util_keylet(void *out, u32, u32 kind, const void *, u32, const void *, u32, const void *, u32);

xfl float_set(i32 exponent, i64 mantissa);
xfl float_sum(xfl, xfl);
xfl float_negate(xfl);
xfl float_multiply(xfl, xfl);
i64 float_compare(xfl, xfl, u32 mode);
i64 float_int(xfl, u32 places, u32 absolute);
i64 float_sto(void *out, u32, const void *currency, u32, const void *issuer, u32, xfl, u32 field);

i64 etxn_reserve(u32 count);
i64 etxn_details(void *out, u32);
i64 etxn_fee_base(const void *tx, u32);
i64 emit(void *hash, u32, const void *tx, u32);

enum { TOO_BIG = -3, TOO_SMALL = -4, ABSENT = -5, NOT_GRANTED = -34, NO_RESERVE = -38 };
enum { IS_EQUAL = 1, IS_LESS = 2, IS_GREATER = 4 };
enum { KEYLET_ACCOUNT = 3, KEYLET_LINE = 9 };
enum {
    ttPayment = 0,
    ttAccountSet = 3,
    ttSetRegularKey = 5,
    ttSignerListSet = 12,
    ttTrustSet = 20,
    ttSetHook = 22,
    ttURITokenBurn = 46,
    ttRemit = 95,
    ttInvoke = 99,
};
enum {
    sfTransactionType = 1 << 16 | 2,
    sfFlags = 2 << 16 | 2,
    sfSourceTag = 2 << 16 | 3,
    sfSequence = 2 << 16 | 4,
    sfDestinationTag = 2 << 16 | 14,
    sfOwnerCount = 2 << 16 | 13,
    sfFirstLedgerSequence = 2 << 16 | 26,
    sfLastLedgerSequence = 2 << 16 | 27,
    sfInvoiceID = 5 << 16 | 17,
    sfDigest = 5 << 16 | 21,
    sfURITokenID = 5 << 16 | 36,
    sfAmount = 6 << 16 | 1,
    sfBalance = 6 << 16 | 2,
    sfLowLimit = 6 << 16 | 6,
    sfHighLimit = 6 << 16 | 7,
    sfFee = 6 << 16 | 8,
    sfSendMax = 6 << 16 | 9,
    sfSigningPubKey = 7 << 16 | 3,
    sfURI = 7 << 16 | 5,
    sfBlob = 7 << 16 | 26,
    sfRemarkValue = 7 << 16 | 98,
    sfRemarkName = 7 << 16 | 99,
    sfAccount = 8 << 16 | 1,
    sfOwner = 8 << 16 | 2,
    sfDestination = 8 << 16 | 3,
    sfIssuer = 8 << 16 | 4,
    sfRegularKey = 8 << 16 | 8,
    sfEmitDetails = 14 << 16 | 13,
    sfEmittedTxn = 14 << 16 | 20,
    sfMintURIToken = 14 << 16 | 92,
    sfAmounts = 15 << 16 | 92,
    sfRemarks = 15 << 16 | 97,
    sfHookParameters = 15 << 16 | 19,
    sfTransactionResult = 16 << 16 | 3,
    sfURITokenIDs = 19 << 16 | 99,
};

// A guard is known by a number, so a LOOP in a helper shares its bound among all of its callers.
#define LOOP(i, count, most) for (u32 i = 0; _g(__COUNTER__ + 1, (most) + 1), i < (u32)(count); i++)
// For a constant count: it leaves no loop behind, so it needs no guard and nests no deeper.
#define UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (u32 i = 0; i < (count); i++)
// A node wants _g imported even by a Hook without a loop.
#define BEGIN() _g(0, 1)

// The node never returns from these. The compiler is not told so, which keeps blocks shallow.
#define ACCEPT(words, code) accept(TEXT(words), code)
#define REFUSE(words, code) rollback(TEXT(words), code)
#define REQUIRE(condition, words, code) \
    do {                                \
        if (!(condition))               \
            REFUSE(words, code);        \
    } while (0)

typedef u32 __attribute__((aligned(1), may_alias)) loose32;

// Sizes are constants and multiples of four.
#define COPY(to, from, size) \
    UNROLLED(word_, (size) / 4) ((loose32 *)(to))[word_] = ((const loose32 *)(from))[word_]
#define SAME(a, b, size)                                                            \
    ({                                                                              \
        u32 differs_ = 0;                                                           \
        UNROLLED(word_, (size) / 4)                                                 \
        differs_ |= ((const loose32 *)(a))[word_] ^ ((const loose32 *)(b))[word_]; \
        !differs_;                                                                  \
    })

// Numbers are big-endian, as on the ledger.
INLINE u32 get32(const u8 *at) { return __builtin_bswap32(*(const loose32 *)at); }
INLINE u64 get64(const u8 *at) { return (u64)get32(at) << 32 | get32(at + 4); }

// Each put writes at `at` and returns where the next one goes.
INLINE u8 *put32(u8 *at, u32 value) {
    *(loose32 *)at = __builtin_bswap32(value);
    return at + 4;
}
INLINE u8 *put64(u8 *at, u64 value) { return put32(put32(at, value >> 32), value); }

INLINE u8 *put_header(u8 *at, u32 field) {
    u32 type = field >> 16, nth = field & 0xFFFF;
    *at++ = (type < 16 ? type << 4 : 0) | (nth < 16 ? nth : 0);
    if (type >= 16)
        *at++ = type;
    if (nth >= 16)
        *at++ = nth;
    return at;
}
INLINE u8 *put_number(u8 *at, u32 field, u32 value) { return put32(put_header(at, field), value); }
INLINE u8 *put_drops(u8 *at, u32 field, u64 drops) {
    return put64(put_header(at, field), 1ULL << 62 | drops);
}
// `issue` is a currency and its issuer, 20 bytes each.
INLINE u8 *put_issued(u8 *at, u32 field, xfl value, const u8 *issue) {
    at = put64(put_header(at, field), 1ULL << 63 | value);
    COPY(at, issue, 40);
    return at + 40;
}
INLINE u8 *put_account(u8 *at, u32 field, const u8 *account) {
    at = put_header(at, field);
    *at++ = 20;
    COPY(at, account, 20);
    return at + 20;
}
INLINE u8 *put_hash(u8 *at, u32 field, const u8 *hash) {
    at = put_header(at, field);
    COPY(at, hash, 32);
    return at + 32;
}

// To emit: etxn_reserve, emit_begin, a put for each field of the type in any order, emit_end.
// `tx` needs EMIT_ROOM bytes besides those fields.
enum { EMIT_ROOM = 200, EMIT_FEE_AT = 3 };

INLINE u8 *emit_begin(u8 *tx, u8 type) {
    u32 now = ledger_seq();
    u8 *at = put_header(tx, sfTransactionType);
    *at++ = 0;
    *at++ = type;
    at = put_drops(at, sfFee, 0);
    at = put_number(at, sfSequence, 0);
    at = put_number(at, sfFirstLedgerSequence, now + 1);
    at = put_number(at, sfLastLedgerSequence, now + 5);
    at = put_header(at, sfSigningPubKey);
    *at++ = 0;
    at = put_header(at, sfAccount);
    *at++ = 20;
    hook_account(at, 20);
    return at + 20;
}

// Gives the fee, which the Hook's account pays, or an error. The payee's Hooks raise that fee.
INLINE i64 emit_end(u8 *tx, u8 *at, u8 hash[32]) {
    i64 details = etxn_details(at, 138);
    u32 size = at - tx + (details < 0 ? 0 : details);
    i64 fee = etxn_fee_base(tx, size);
    put_drops(tx + EMIT_FEE_AT, sfFee, fee);
    i64 emitted = emit(hash, 32, tx, size);
    return emitted < 0 ? emitted : fee;
}

// In cbak. Its argument is 1 only if the transaction never got into a ledger: one that got in
// and failed there comes with 0, like one that succeeded. otxn_id(.., 0) names it either way.
INLINE int emission_failed(u32 argument) {
    i64 result = slot(0, 0, slot_subfield(meta_slot(0), sfTransactionResult, 0));
    return (argument & 1) | (result != 0);
}
