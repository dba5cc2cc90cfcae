// Does what its caller's parameters say, to show how the node treats a Hook.
#include "hook.h"

i64 hook(u32 weak) {
    BEGIN();
    u8 to[20], amount[48], other[20], space[32], tx[EMIT_ROOM + 100], hash[32];
    if (weak) {
        state_set(TEXT("yes"), TEXT("weak"));
        ACCEPT("weak", weak);
    }
    if (otxn_param(BUF(other), TEXT("FOREIGN")) == 20) {
        otxn_param(BUF(space), TEXT("SPACE"));
        ACCEPT("foreign", state_foreign_set(TEXT("hello"), TEXT("key"), BUF(space), BUF(other)));
    }
    if (otxn_param(BUF(amount), TEXT("SPIN")) == 4)
        LOOP(i, get32(amount), 3) state_set(BUF(amount), TEXT("spun"));
    if (otxn_param(BUF(to), TEXT("TO")) == 20) {
        i64 size = otxn_param(BUF(amount), TEXT("AMOUNT"));
        etxn_reserve(1);
        u8 *at = put_account(emit_begin(tx, ttPayment), sfDestination, to);
        if (size == 8)
            at = put_drops(at, sfAmount, get64(amount));
        else
            at = put_issued(at, sfAmount, float_sum(get64(amount), float_set(-1, 5)), amount + 8);
        REQUIRE(emit_end(tx, put_number(at, sfDestinationTag, 0), hash) > 0, "emit", 1);
    }
    return ACCEPT("done", 0);
}

i64 cbak(u32 argument) {
    u8 id[32], failed = emission_failed(argument);
    otxn_id(BUF(id), 0);
    state_set(&failed, 1, BUF(id));
    return ACCEPT("", 0);
}
