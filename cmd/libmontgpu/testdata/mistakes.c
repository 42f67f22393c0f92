/* What a C program can get wrong, and the Python package never does. It prints nothing if all is well. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "montgpu.h"

#define EXPECT(claim) ((claim) ? (void)0 : (void)printf("line %d: %s: %s\n", __LINE__, #claim, montgpu_message(call)))

static montgpu_call call;
static montgpu_engine engine;

static const uint8_t seven = 7;
static const montgpu_numbers small = {&seven, 1, 1, MONTGPU_UNSIGNED};

static void stale_handles(void) {
    uint8_t z;
    montgpu_results room = {&z, 1, 1, MONTGPU_UNSIGNED};
    montgpu_engine closed;
    EXPECT(montgpu_engine_open(call, (montgpu_config){0}, &closed) == MONTGPU_OK);
    EXPECT(montgpu_close(closed) == MONTGPU_OK);
    EXPECT(montgpu_close(closed) == MONTGPU_BAD_HANDLE);
    EXPECT(montgpu_close(0) == MONTGPU_OK);

    const montgpu_handle bad[] = {closed, call, 0, UINT64_MAX};
    for (size_t i = 0; i < 4; i++) {
        montgpu_array array = 1;
        EXPECT(montgpu_modexp(call, bad[i], small, small, small, room) == MONTGPU_BAD_HANDLE);
        EXPECT(montgpu_array_neg(call, bad[i], &array) == MONTGPU_BAD_HANDLE && array == 0);
        EXPECT(strstr(montgpu_message(call), "bad handle"));
    }
    EXPECT(montgpu_modexp(closed, engine, small, small, small, room) == MONTGPU_BAD_HANDLE);
    EXPECT(montgpu_cancel(closed) == MONTGPU_BAD_HANDLE);
    EXPECT(strstr(montgpu_message(closed), "bad handle") && montgpu_failures(closed, NULL) == 0);

    EXPECT(montgpu_modexp(0, engine, small, small, small, room) == MONTGPU_OK);
    EXPECT(montgpu_modexp(call, engine, small, small, small, room) == MONTGPU_OK && !*montgpu_message(call));
}

static void bad_numbers(void) {
    uint8_t z[2];
    montgpu_results room = {z, 1, 1, MONTGPU_UNSIGNED};
    const montgpu_numbers bad[] = {
        {NULL, 1, 1, MONTGPU_UNSIGNED},
        {&seven, 1, 0, MONTGPU_UNSIGNED},
        {&seven, SIZE_MAX / 2 + 2, 2, MONTGPU_UNSIGNED},
        {&seven, 1, 1, MONTGPU_FLOAT},
        {z, 2, 1, MONTGPU_SIGNED}, /* two items for one slot */
    };
    for (size_t i = 0; i < 5; i++) {
        EXPECT(montgpu_modmul(call, engine, bad[i], small, small, room) == MONTGPU_INVALID);
        EXPECT(montgpu_modexp_secret(call, engine, bad[i], small, small, room) == MONTGPU_INVALID);
        EXPECT(montgpu_gcd(call, engine, bad[i], small, room) == MONTGPU_INVALID);
        EXPECT(montgpu_jacobi(call, engine, bad[i], small, room) == MONTGPU_INVALID);
        EXPECT(montgpu_is_prime(call, engine, bad[i], room) == MONTGPU_INVALID);
    }
    montgpu_numbers too_wide = {z, 1, 2, MONTGPU_SIGNED};
    EXPECT(montgpu_modinverse(call, engine, small, too_wide, room) == MONTGPU_INVALID);
    montgpu_numbers long_one = {"\1\0", 1, 2, MONTGPU_UNSIGNED};
    EXPECT(montgpu_gcd(call, engine, long_one, small, room) == MONTGPU_OK && z[0] == 1);
    EXPECT(montgpu_gcd(call, engine, long_one, long_one, room) == MONTGPU_INVALID);
    EXPECT(montgpu_engine_open(call, (montgpu_config){0}, NULL) == MONTGPU_INVALID);
    EXPECT(montgpu_engine_stats(call, engine, NULL) == MONTGPU_INVALID);
}

static void failed_items(void) {
    uint8_t m[] = {5, 6, 11};
    const montgpu_failure *failures;
    EXPECT(montgpu_modexp_secret(call, engine, small, small, (montgpu_numbers){m, 3, 1, MONTGPU_UNSIGNED},
                                 (montgpu_results){m, 3, 1, MONTGPU_UNSIGNED}) == MONTGPU_ITEMS_FAILED);
    EXPECT(montgpu_failures(call, &failures) == 1 && failures->index == 1 && failures->status == MONTGPU_EVEN_MODULUS);
    EXPECT(m[0] == 3 && m[1] == 0 && m[2] == 6);
}

static void closed_owners(void) {
    montgpu_public_key public_key;
    montgpu_private_key private_key;
    montgpu_array array, other;
    montgpu_description description;
    uint8_t z;
    int64_t value;
    montgpu_results room = {&value, 1, sizeof value, MONTGPU_INT};
    EXPECT(montgpu_private_key_generate(call, engine, 1024, NULL, &private_key) == MONTGPU_INVALID);
    EXPECT(montgpu_private_key_generate(call, engine, 1024, &public_key, &private_key) == MONTGPU_OK);
    EXPECT(montgpu_encrypt(call, public_key, (montgpu_plain){.values = small, .flags = 64}, &array) == MONTGPU_INVALID);
    EXPECT(montgpu_encrypt(call, public_key, (montgpu_plain){.values = small}, &array) == MONTGPU_OK);
    EXPECT(montgpu_decrypt(call, private_key, array, (montgpu_results){&z, 1, 1, MONTGPU_INT}) == MONTGPU_INVALID);
    EXPECT(montgpu_decrypt(call, private_key, array, (montgpu_results){&z, 1, 1, MONTGPU_SIGNED}) == MONTGPU_INVALID);
    EXPECT(montgpu_decrypt(call, private_key, array, room) == MONTGPU_OK && value == 7);

    montgpu_bytes modulus;
    EXPECT(montgpu_public_key_modulus(call, public_key, &modulus) == MONTGPU_OK);
    EXPECT(montgpu_copy(call, modulus, &z, 1) == MONTGPU_INVALID && !montgpu_close(modulus));

    montgpu_mask mask = 1;
    const double bin = 0;
    montgpu_bins floats = {.labels = {&bin, 1, sizeof bin, MONTGPU_FLOAT}, .rows = 1, .features = 1, .count = 1};
    EXPECT(montgpu_array_histogram(call, array, floats, &other) == MONTGPU_INVALID);
    EXPECT(montgpu_array_mask(call, array, NULL, &other) == MONTGPU_INVALID);
    EXPECT(montgpu_array_mask(call, array, &mask, NULL) == MONTGPU_INVALID && mask == 0);
    EXPECT(montgpu_private_encrypt(call, public_key, (montgpu_plain){.values = small}, &other) == MONTGPU_BAD_HANDLE);
    EXPECT(montgpu_public_key_on(call, public_key, 4096, &other) == MONTGPU_NO_GPU);

    /* No other test calls this one, since Python has montgpu_array_matmul. */
    EXPECT(montgpu_array_mul_matrix(call, array, (montgpu_plain){.values = small, .flags = MONTGPU_WITH_BITS, .bits = 3},
                                    1, &other) == MONTGPU_OK);
    EXPECT(montgpu_decrypt(call, private_key, other, room) == MONTGPU_OK && value == 49 && !montgpu_close(other));

    EXPECT(montgpu_close(public_key) == MONTGPU_OK);
    EXPECT(montgpu_array_neg(call, array, &other) == MONTGPU_CLOSED);
    EXPECT(montgpu_array_describe(call, array, &description) == MONTGPU_CLOSED);
    EXPECT(montgpu_decrypt(call, private_key, array, room) == MONTGPU_CLOSED);
    EXPECT(montgpu_close(array) == MONTGPU_OK);
    EXPECT(montgpu_close(private_key) == MONTGPU_OK);
}

/* Go's runtime looks for bad pointers when it moves a stack, and while it collects. The test has it collect all the time. */
static void *dangling_pointers(void *public_key) {
    montgpu_public_key key = *(montgpu_public_key *)public_key;
    void *nowhere = (void *)1; /* as Rust has in an empty vector */
    montgpu_numbers none = {nowhere, 0, 1, MONTGPU_UNSIGNED};
    montgpu_array empty, other;
    EXPECT(montgpu_encrypt(call, key, (montgpu_plain){.values = none}, &empty) == MONTGPU_OK);
    EXPECT(montgpu_modexp(call, engine, none, small, small, (montgpu_results){nowhere, 0, 1, 0}) == MONTGPU_OK);
    EXPECT(montgpu_array_gather(call, empty, nowhere, 0, &other) == MONTGPU_OK && !montgpu_close(other));
    EXPECT(montgpu_array_join(call, nowhere, 0, &other) == MONTGPU_INVALID);
    EXPECT(montgpu_array_unmarshal(call, key, nowhere, 0, &other) == MONTGPU_BAD_FORMAT);
    EXPECT(montgpu_public_key_parse(call, engine, nowhere, 0, &other) == MONTGPU_BAD_KEY);

    /* These variables still hold results that were freed long ago. */
    static const uint8_t *data[500];
    static const montgpu_failure *failures[500];
    static uint8_t zeros[1];
    for (size_t i = 0; i < 10000; i++) {
        montgpu_bytes bytes;
        size_t size;
        EXPECT(montgpu_array_marshal(call, empty, 0, NULL, 0, &bytes) == MONTGPU_OK);
        EXPECT(montgpu_modexp(call, engine, (montgpu_numbers){data[i % 500], 0, 1, 0}, small, small,
                              (montgpu_results){nowhere, 0, 1, 0}) == MONTGPU_OK);
        EXPECT(montgpu_view(call, bytes, &data[i % 500], &size) == MONTGPU_OK && !montgpu_close(bytes));
        EXPECT(montgpu_modmul(call, engine, small, small, (montgpu_numbers){zeros, 1, 1, 0},
                              (montgpu_results){zeros, 1, 1, 0}) == MONTGPU_ITEMS_FAILED);
        EXPECT(montgpu_failures(call, &failures[i % 500]) == 1);
    }
    montgpu_close(empty);
    return NULL;
}

static void on_a_fresh_stack(void) {
    montgpu_public_key public_key;
    montgpu_private_key private_key;
    EXPECT(montgpu_private_key_generate(call, engine, 1024, &public_key, &private_key) == MONTGPU_OK);
    pthread_t thread;
    pthread_create(&thread, NULL, dangling_pointers, &public_key);
    pthread_join(thread, NULL);
    montgpu_close(private_key);
    montgpu_close(public_key);
}

static void *cancel(void *cancelled) {
    montgpu_cancel(*(montgpu_call *)cancelled);
    return NULL;
}

static void cancellation(void) {
    /* This would take minutes. */
    static uint8_t ones[1 << 17], z[32][4096];
    memset(ones, 0xfd, sizeof ones);
    montgpu_numbers x = {ones, 32, 4095, MONTGPU_UNSIGNED};
    montgpu_numbers y = {ones, 1, sizeof ones, MONTGPU_UNSIGNED};
    montgpu_numbers m = {ones, 1, 4096, MONTGPU_UNSIGNED};
    montgpu_call slow = montgpu_call_open();
    pthread_t thread;
    pthread_create(&thread, NULL, cancel, &slow);
    EXPECT(montgpu_modexp(slow, engine, x, y, m, (montgpu_results){z, 32, 4096, MONTGPU_UNSIGNED}) == MONTGPU_CANCELLED);
    pthread_join(thread, NULL);
    EXPECT(montgpu_close(slow) == MONTGPU_OK);
}

int main(void) {
    call = montgpu_call_open();
    EXPECT(montgpu_engine_open(call, (montgpu_config){0}, &engine) == MONTGPU_OK);
    stale_handles();
    bad_numbers();
    failed_items();
    closed_owners();
    on_a_fresh_stack();
    cancellation();

    montgpu_stats stats;
    EXPECT(montgpu_engine_stats(call, engine, &stats) == MONTGPU_OK && stats.handles == 2);
    return 0;
}
