/* Raises some numbers to a power, and sums others while they are encrypted. docs/c.md says how to build it. */
#include <stdio.h>
#include <stdlib.h>

#include "montgpu.h"

static montgpu_call call;

static void check(montgpu_status status) {
    if (status != MONTGPU_OK) {
        fprintf(stderr, "montgpu: %s\n", montgpu_message(call));
        exit(1);
    }
}

static void powers(montgpu_engine engine) {
    /* Numbers are big-endian. The one exponent applies to every item, and the second modulus is bad. */
    const uint8_t x[] = {4, 5, 6};
    const uint8_t y[] = {13};
    const uint8_t m[][2] = {{0x01, 0xf1}, {0x00, 0x00}, {0x03, 0xe8}};
    uint8_t z[3][2];

    montgpu_status status = montgpu_modexp(call, engine,
                                           (montgpu_numbers){.data = x, .count = 3, .width = 1},
                                           (montgpu_numbers){.data = y, .count = 1, .width = 1},
                                           (montgpu_numbers){.data = m, .count = 3, .width = 2},
                                           (montgpu_results){.data = z, .count = 3, .width = 2});
    if (status != MONTGPU_ITEMS_FAILED) check(status);

    const montgpu_failure *failures;
    size_t failed = montgpu_failures(call, &failures);
    for (size_t i = 0; i < failed; i++) printf("item %zu failed: %s\n", failures[i].index, failures[i].message);
    for (size_t i = 0; i < 3; i++) printf("z[%zu] = %d\n", i, z[i][0] << 8 | z[i][1]);
}

static void encrypted_sum(montgpu_engine engine) {
    montgpu_public_key public_key;
    montgpu_private_key private_key;
    check(montgpu_private_key_generate(call, engine, 2048, &public_key, &private_key));

    const double values[] = {1.5, -2.25, 10};
    montgpu_plain plain = {.values = {values, 3, sizeof(double), MONTGPU_FLOAT}};
    montgpu_array terms, sum;
    check(montgpu_encrypt(call, public_key, plain, &terms));
    check(montgpu_array_sum(call, terms, &sum));

    double total;
    check(montgpu_decrypt(call, private_key, sum, (montgpu_results){&total, 1, sizeof(double), MONTGPU_FLOAT}));
    printf("sum = %g\n", total);

    check(montgpu_close(sum));
    check(montgpu_close(terms));
    check(montgpu_close(private_key));
    check(montgpu_close(public_key));
}

int main(void) {
    call = montgpu_call_open();
    montgpu_engine engine;
    check(montgpu_engine_open(call, (montgpu_config){0}, &engine));
    powers(engine);
    encrypted_sum(engine);
    check(montgpu_close(engine));
    return montgpu_close(call);
}
