/* montgpu: batches of big-number modular arithmetic, and Paillier's encryption, on NVIDIA GPUs or the CPU.
 *
 * Link with -lmontgpu. docs/c.md is the manual. These rules hold throughout:
 *
 *  - A function returns MONTGPU_OK, or says why it failed. Its first argument is a montgpu_call, which
 *    keeps the message and can cancel it.
 *  - A function that makes an object writes a handle to its last argument, or 0 if it fails.
 *    Give each handle to montgpu_close.
 *  - No pointer is kept after a function returns.
 *  - Any thread may use any handle, also at the same time, with the exception that montgpu_call states.
 *  - The library holds Go's runtime. It cannot be unloaded, nor be used by a child of fork() before exec().
 */
#ifndef MONTGPU_H
#define MONTGPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pointer that comes with a count. If the count is 0, the pointer may have any value. */
#ifndef MONTGPU_ITEMS
#define MONTGPU_ITEMS(type) type *
#endif

/* A status that must be looked at, since a failed function's results can pass for good ones. */
#ifdef __GNUC__
#define MONTGPU_CHECKED __attribute__((warn_unused_result))
#else
#define MONTGPU_CHECKED
#endif

/* Returns the release and the commit, such as "0.2.0 (commit a98d204)". */
const char *montgpu_version(void);

/* ---- Statuses. A number never changes its meaning, and later releases may add some. ---- */

typedef int32_t montgpu_status;
enum {
    MONTGPU_OK = 0,
    MONTGPU_ITEMS_FAILED = 1, /* montgpu_failures lists them */
    MONTGPU_INVALID = 2,      /* a bad argument */
    MONTGPU_BAD_HANDLE = 3,   /* it is closed, of another type, or was never given out */
    MONTGPU_CLOSED = 4,       /* the object's owner is closed */
    MONTGPU_CANCELLED = 5,
    MONTGPU_UNSUPPORTED = 6,  /* the forced back end cannot serve */
    MONTGPU_INTERNAL = 7,     /* a bug in the library */

    MONTGPU_OUT_OF_MEMORY = 20,
    MONTGPU_NO_GPU = 21,      /* there is no usable driver or GPU */
    MONTGPU_GPU_FAILED = 22,

    MONTGPU_BAD_MODULUS = 40, /* it is not positive */
    MONTGPU_EVEN_MODULUS = 41,
    MONTGPU_NO_INVERSE = 42,
    MONTGPU_TOO_LARGE = 43,

    MONTGPU_BAD_KEY = 60,
    MONTGPU_MIXED_KEYS = 61,
    MONTGPU_OVERFLOW = 62,
    MONTGPU_NOT_FINITE = 63,
    MONTGPU_BAD_CIPHERTEXT = 64,
    MONTGPU_BAD_FORMAT = 65,  /* the bytes are not the byte form of an array */
    MONTGPU_FAULT = 66        /* work with a private key failed its check, and has no results */
};

/* ---- Handles. No number is given out twice, so a stale handle is always an error. ---- */

typedef uint64_t montgpu_handle;
typedef montgpu_handle montgpu_call, montgpu_bytes, montgpu_engine;
typedef montgpu_handle montgpu_public_key, montgpu_private_key, montgpu_array, montgpu_mask;

/* Frees an object of any type. Closing 0 does nothing. An engine owns its keys, and a public key its
 * arrays: once the owner is closed they give MONTGPU_CLOSED, and their handles still need closing. */
montgpu_status montgpu_close(montgpu_handle handle);

/* Shows bytes that a function returned. They are read-only, and last until their handle is closed,
 * which overwrites them with zeros. */
MONTGPU_CHECKED montgpu_status montgpu_view(montgpu_call call, montgpu_bytes bytes, const uint8_t **data, size_t *size);

/* Copies them to exactly `size` bytes of yours. It uses all the cores, which a large array is worth. */
MONTGPU_CHECKED montgpu_status montgpu_copy(
    montgpu_call call, montgpu_bytes bytes, MONTGPU_ITEMS(uint8_t) data, size_t size);

/* ---- Calls. One serves any number of functions, one at a time, and describes the latest.
 * Pass 0 in its place to do without messages and cancellation. ---- */

montgpu_call montgpu_call_open(void);

/* Ends the function in progress, and all later work of this call, with MONTGPU_CANCELLED.
 * It is for another thread, and not for a signal handler. */
montgpu_status montgpu_cancel(montgpu_call call);

/* Says why the latest function failed, or is "". It lasts until the call is used again or closed. */
const char *montgpu_message(montgpu_call call);

typedef struct {
    size_t index;
    montgpu_status status;
    const char *message;
} montgpu_failure;

/* Returns how many items failed in the latest function, and lists them in order of index,
 * unless `failures` is NULL. The list lasts as long as the message. */
size_t montgpu_failures(montgpu_call call, const montgpu_failure **failures);

/* ---- Numbers: `count` of them, one after another, of `width` bytes each. ---- */

enum {
    MONTGPU_UNSIGNED = 0, /* big-endian, of any width */
    MONTGPU_SIGNED = 1,   /* the same in two's complement */
    /* For Paillier's plain values only, in the machine's byte order and aligned: */
    MONTGPU_UINT = 2,     /* uint8_t to uint64_t */
    MONTGPU_INT = 3,      /* int8_t to int64_t */
    MONTGPU_FLOAT = 4     /* float or double */
};

typedef struct {
    MONTGPU_ITEMS(const void) data;
    size_t count, width;
    int64_t format;
} montgpu_numbers;

/* Room for results. */
typedef struct {
    MONTGPU_ITEMS(void) data;
    size_t count, width;
    int64_t format;
} montgpu_results;

/* ---- Engines. Open one, and share it. ---- */

enum { MONTGPU_AUTO = 0, MONTGPU_CUDA = 1, MONTGPU_CPU = 2 };

/* All zeros suit most programs. */
typedef struct {
    int64_t backend;
    MONTGPU_ITEMS(const int64_t) devices; /* the GPUs to use; none means every usable one */
    size_t device_count;
    int64_t memory_limit; /* in bytes on each GPU; 0 means half of what is free, up to 8 GiB */
} montgpu_config;

MONTGPU_CHECKED montgpu_status montgpu_engine_open(montgpu_call call, montgpu_config config, montgpu_engine *engine);

/* Sets how many cores all the engines of the process may use at once. At first that is all of them. */
MONTGPU_CHECKED montgpu_status montgpu_set_threads(montgpu_call call, int64_t threads);

typedef struct {
    int64_t gpu_items, cpu_items; /* results computed on each */
    int64_t fallbacks;            /* times that work went to the CPU because a GPU failed */
    int64_t device_bytes;         /* GPU memory held now */
    int64_t handles;              /* open in the whole process, calls included */
    int64_t threads;              /* as montgpu_set_threads sets them */
} montgpu_stats;

MONTGPU_CHECKED montgpu_status montgpu_engine_stats(montgpu_call call, montgpu_engine engine, montgpu_stats *stats);

/* A bit for each GPU, by its index. */
typedef struct {
    uint64_t in_use;
    uint64_t lost; /* unusable until the process restarts */
} montgpu_devices;

MONTGPU_CHECKED montgpu_status montgpu_engine_devices(
    montgpu_call call, montgpu_engine engine, montgpu_devices *devices);

enum { MONTGPU_OP_MODEXP = 0, MONTGPU_OP_MODMUL = 1, MONTGPU_OP_MODEXP_SECRET = 2 };

/* A batch of `count` items, with odd moduli of about one length. */
typedef struct {
    int64_t operation, count, modulus_bits, exponent_bits;
    int64_t one_modulus; /* 1 if all the items share it */
} montgpu_shape;

/* Returns when the kernels are ready that such batches would use, and those that earlier calls would have
 * gained by. So a trial encryption and decryption, and then this with no shapes, readies Paillier. */
MONTGPU_CHECKED montgpu_status montgpu_engine_warm(
    montgpu_call call, montgpu_engine engine, MONTGPU_ITEMS(const montgpu_shape) shapes, size_t count);

/* ---- Batches. An operand of one number applies to every item; the others must be equally long.
 *
 * `z` is MONTGPU_UNSIGNED, with a slot for each item that is at least as wide as `m`. It may be the very
 * memory of an operand, and must not otherwise overlap one. After MONTGPU_ITEMS_FAILED the failed items'
 * slots are zero and the others are good. After any other failure there are no results. ---- */

/* z = x^y mod m, in variable time. A negative exponent raises the inverse. */
MONTGPU_CHECKED montgpu_status montgpu_modexp(
    montgpu_call call, montgpu_engine engine, montgpu_numbers x, montgpu_numbers y, montgpu_numbers m,
    montgpu_results z);

/* z = x^y mod m in constant time, for MONTGPU_UNSIGNED numbers and odd moduli. Widths and counts are public. */
MONTGPU_CHECKED montgpu_status montgpu_modexp_secret(
    montgpu_call call, montgpu_engine engine, montgpu_numbers x, montgpu_numbers y, montgpu_numbers m,
    montgpu_results z);

/* z = x * y mod m */
MONTGPU_CHECKED montgpu_status montgpu_modmul(
    montgpu_call call, montgpu_engine engine, montgpu_numbers x, montgpu_numbers y, montgpu_numbers m,
    montgpu_results z);

/* z = 1/x mod m */
MONTGPU_CHECKED montgpu_status montgpu_modinverse(
    montgpu_call call, montgpu_engine engine, montgpu_numbers x, montgpu_numbers m, montgpu_results z);

/* z = the greatest common divisor of x and y. Its slots may have any width that the results fit,
 * but the call is fastest if they are as wide as both operands. */
MONTGPU_CHECKED montgpu_status montgpu_gcd(
    montgpu_call call, montgpu_engine engine, montgpu_numbers x, montgpu_numbers y, montgpu_results z);

/* Writes the Jacobi symbol (x/m) of odd moduli to slots of one byte, as int8_t. */
MONTGPU_CHECKED montgpu_status montgpu_jacobi(
    montgpu_call call, montgpu_engine engine, montgpu_numbers x, montgpu_numbers m, montgpu_results z);

/* Writes 1 for each prime, and otherwise 0, to slots of one byte. A composite passes with
 * probability at most 2^-128, even if it was chosen to. It takes variable time. */
MONTGPU_CHECKED montgpu_status montgpu_is_prime(
    montgpu_call call, montgpu_engine engine, montgpu_numbers n, montgpu_results z);

/* ---- Paillier's keys. A private key comes with its public half, and each is closed on its own. ---- */

MONTGPU_CHECKED montgpu_status montgpu_private_key_generate(
    montgpu_call call, montgpu_engine engine, int64_t bits, montgpu_public_key *public_key,
    montgpu_private_key *private_key);

/* `primes` has two numbers, p and q. */
MONTGPU_CHECKED montgpu_status montgpu_private_key_open(
    montgpu_call call, montgpu_engine engine, montgpu_numbers primes, montgpu_public_key *public_key,
    montgpu_private_key *private_key);

/* Reads python-paillier's JSON. */
MONTGPU_CHECKED montgpu_status montgpu_private_key_parse(
    montgpu_call call, montgpu_engine engine, MONTGPU_ITEMS(const char) jwk, size_t size,
    montgpu_public_key *public_key, montgpu_private_key *private_key);

/* Writes that JSON, with no zero byte at its end. */
MONTGPU_CHECKED montgpu_status montgpu_private_key_jwk(montgpu_call call, montgpu_private_key key, montgpu_bytes *jwk);

/* Returns p and q, as MONTGPU_UNSIGNED numbers of one width. */
MONTGPU_CHECKED montgpu_status montgpu_private_key_primes(
    montgpu_call call, montgpu_private_key key, montgpu_bytes *primes);

MONTGPU_CHECKED montgpu_status montgpu_public_key_open(
    montgpu_call call, montgpu_engine engine, montgpu_numbers n, montgpu_public_key *key);
MONTGPU_CHECKED montgpu_status montgpu_public_key_parse(
    montgpu_call call, montgpu_engine engine, MONTGPU_ITEMS(const char) jwk, size_t size, montgpu_public_key *key);
MONTGPU_CHECKED montgpu_status montgpu_public_key_jwk(montgpu_call call, montgpu_public_key key, montgpu_bytes *jwk);
MONTGPU_CHECKED montgpu_status montgpu_public_key_modulus(montgpu_call call, montgpu_public_key key, montgpu_bytes *n);

/* Each makes an equal key whose arrays live on the GPU with that index. It is closed on its own. */
MONTGPU_CHECKED montgpu_status montgpu_public_key_on(
    montgpu_call call, montgpu_public_key key, int64_t device, montgpu_public_key *z);
MONTGPU_CHECKED montgpu_status montgpu_private_key_on(
    montgpu_call call, montgpu_private_key key, int64_t device, montgpu_public_key *public_key,
    montgpu_private_key *private_key);

/* Writes the index of the GPU on which the key's arrays live, or -1 for the host. */
MONTGPU_CHECKED montgpu_status montgpu_public_key_device(montgpu_call call, montgpu_public_key key, int64_t *device);

/* ---- Encryption. docs/paillier.md explains exponents, bounds and packing. ---- */

enum {
    MONTGPU_WITH_EXPONENT = 1, /* floats are rounded to multiples of 16^exponent, and not of 16^-32 */
    MONTGPU_WITH_BITS = 2,     /* no magnitude is above 2^bits */
    MONTGPU_PACKED = 4,        /* each `slots` values are one item, share its ciphertexts, and may grow by 2^headroom */
    MONTGPU_FULL_WIDTH = 8     /* big integers reach n/3, and can overflow unnoticed */
};

/* Values to encrypt, to add or to multiply by. The flags say which of the later members count. */
typedef struct {
    montgpu_numbers values;
    int64_t flags, exponent, bits, slots, headroom;
} montgpu_plain;

MONTGPU_CHECKED montgpu_status montgpu_encrypt(
    montgpu_call call, montgpu_public_key key, montgpu_plain values, montgpu_array *z);

/* The key holder's encryption is faster. The array belongs to the public half that came with the key. */
MONTGPU_CHECKED montgpu_status montgpu_private_encrypt(
    montgpu_call call, montgpu_private_key key, montgpu_plain values, montgpu_array *z);

/* `values` has a slot for each value: a double, an int64_t, a uint64_t, or a MONTGPU_SIGNED number that is
 * wider than the array's bound. After MONTGPU_ITEMS_FAILED those are NaN or 0, and the others are good. */
MONTGPU_CHECKED montgpu_status montgpu_decrypt(
    montgpu_call call, montgpu_private_key key, montgpu_array a, montgpu_results values);

/* Adds a random mask to each plaintext, so that the key holder may decrypt `masked` and learn nothing.
 * That has a big integer for each ciphertext of a. Closing the mask wipes it. */
MONTGPU_CHECKED montgpu_status montgpu_array_mask(
    montgpu_call call, montgpu_array a, montgpu_mask *mask, montgpu_array *masked);

/* Takes what `masked` decrypted to, and writes what montgpu_decrypt would have for a. */
MONTGPU_CHECKED montgpu_status montgpu_mask_remove(
    montgpu_call call, montgpu_mask mask, montgpu_numbers opened, montgpu_results values);

/* ---- Arrays of ciphertexts. They never change. An operand of one item applies to every item. ---- */

MONTGPU_CHECKED montgpu_status montgpu_array_add(montgpu_call call, montgpu_array a, montgpu_array b, montgpu_array *z);
MONTGPU_CHECKED montgpu_status montgpu_array_sub(montgpu_call call, montgpu_array a, montgpu_array b, montgpu_array *z);
MONTGPU_CHECKED montgpu_status montgpu_array_neg(montgpu_call call, montgpu_array a, montgpu_array *z);
MONTGPU_CHECKED montgpu_status montgpu_array_add_plain(
    montgpu_call call, montgpu_array a, montgpu_plain b, montgpu_array *z);
MONTGPU_CHECKED montgpu_status montgpu_array_sub_plain(
    montgpu_call call, montgpu_array a, montgpu_plain b, montgpu_array *z);
MONTGPU_CHECKED montgpu_status montgpu_array_mul_plain(
    montgpu_call call, montgpu_array a, montgpu_plain b, montgpu_array *z);

/* A quotient is right to the precision of a double, or its item fails. */
MONTGPU_CHECKED montgpu_status montgpu_array_div_plain(
    montgpu_call call, montgpu_array a, montgpu_plain b, montgpu_array *z);

/* z = matrix * a. The rows lie one after another. */
MONTGPU_CHECKED montgpu_status montgpu_array_mul_matrix(
    montgpu_call call, montgpu_array a, montgpu_plain matrix, size_t rows, montgpu_array *z);

/* The product of a matrix of `rows` by `inner` and one of `inner` by `columns`. Each lies row after row. */
typedef struct {
    size_t rows, inner, columns;
    int64_t plain_first; /* 0 for a * matrix, and 1 for matrix * a */
} montgpu_product;

MONTGPU_CHECKED montgpu_status montgpu_array_matmul(
    montgpu_call call, montgpu_array a, montgpu_plain matrix, montgpu_product product, montgpu_array *z);

MONTGPU_CHECKED montgpu_status montgpu_array_sum(montgpu_call call, montgpu_array a, montgpu_array *z);

/* z = a[0], a[0] + a[1], and so on, starting afresh after every `length` items. 0 means all. */
MONTGPU_CHECKED montgpu_status montgpu_array_running_sum(
    montgpu_call call, montgpu_array a, size_t length, montgpu_array *z);

/* Histograms. `labels` has `columns` labels for the first item, then those for the second, and so on.
 * A label is below `groups`, or is -1 for none. z has the first column's sums, then the second's, and so on. */
MONTGPU_CHECKED montgpu_status montgpu_array_sum_by_group(
    montgpu_call call, montgpu_array a, MONTGPU_ITEMS(const int64_t) labels, size_t count, size_t columns,
    size_t groups, montgpu_array *z);

/* A bin for each feature of each row, and perhaps a group for each row, such as its node in a tree. */
typedef struct {
    montgpu_numbers labels; /* MONTGPU_UINT or MONTGPU_INT. Each is below `count`, or is -1 for none */
    size_t rows, features, count;
    int64_t by_feature;                  /* 0 if the labels lie row after row, and 1 if feature after feature */
    MONTGPU_ITEMS(const int64_t) groups; /* for each row, one below `group_count`, or -1 for none */
    size_t group_count;                  /* 0 for no groups */
} montgpu_bins;

/* Each row has the same number of a's items. z has their sums by group, then by feature, then by bin. */
MONTGPU_CHECKED montgpu_status montgpu_array_histogram(
    montgpu_call call, montgpu_array a, montgpu_bins bins, montgpu_array *z);

/* Puts as many items in a ciphertext as their bound allows. z can only be marshalled, masked and decrypted. */
MONTGPU_CHECKED montgpu_status montgpu_array_compress(montgpu_call call, montgpu_array a, montgpu_array *z);

MONTGPU_CHECKED montgpu_status montgpu_array_gather(
    montgpu_call call, montgpu_array a, MONTGPU_ITEMS(const int64_t) indices, size_t count, montgpu_array *z);
MONTGPU_CHECKED montgpu_status montgpu_array_join(
    montgpu_call call, MONTGPU_ITEMS(const montgpu_array) arrays, size_t count, montgpu_array *z);

/* ---- Arrays on their way in and out. ---- */

enum {
    MONTGPU_KIND_UINT = 1,
    MONTGPU_KIND_INT = 2,
    MONTGPU_KIND_BIG_INT = 3,
    MONTGPU_KIND_FULL_WIDTH = 4,
    MONTGPU_KIND_FLOAT = 5
};

/* What plaintexts mean: a value is mantissa * 16^exponent. */
typedef struct {
    int64_t kind, exponent;
    int64_t slots, slot_bits; /* 0 unless packed */
    uint8_t bound[512];       /* big-endian: the largest magnitude of a mantissa. 0 asks for the kind's default */
} montgpu_encoding;

typedef struct {
    size_t count; /* of items */
    size_t dimensions;
    int64_t shape[255]; /* that of its byte form, or else {count} */
    montgpu_encoding encoding;
} montgpu_description;

MONTGPU_CHECKED montgpu_status montgpu_array_describe(
    montgpu_call call, montgpu_array a, montgpu_description *description);

/* Writes how many ciphertexts an item has. That is 1, unless it packs more values than one holds. */
MONTGPU_CHECKED montgpu_status montgpu_array_ciphertexts_per_item(montgpu_call call, montgpu_array a, size_t *count);

/* A computed or imported array gets fresh randomness each time that it leaves, or it would show
 * what it was made from. This flag declines that, for an array that stays with the same party. */
enum { MONTGPU_KEEP_RANDOMNESS = 1 };

/* The byte form names the key, and has the encoding and a shape. A NULL shape means the array's own. */
MONTGPU_CHECKED montgpu_status montgpu_array_marshal(
    montgpu_call call, montgpu_array a, int64_t flags, MONTGPU_ITEMS(const int64_t) shape, size_t dimensions,
    montgpu_bytes *data);
MONTGPU_CHECKED montgpu_status montgpu_array_unmarshal(
    montgpu_call call, montgpu_public_key key, MONTGPU_ITEMS(const uint8_t) data, size_t size, montgpu_array *z);

/* Bare ciphertexts are MONTGPU_UNSIGNED numbers. They leave as wide as n^2. */
MONTGPU_CHECKED montgpu_status montgpu_array_export(
    montgpu_call call, montgpu_array a, int64_t flags, montgpu_bytes *ciphertexts);
MONTGPU_CHECKED montgpu_status montgpu_array_import(
    montgpu_call call, montgpu_public_key key, montgpu_numbers ciphertexts, montgpu_encoding encoding,
    montgpu_array *z);

/* Takes python-paillier's numbers, with an exponent for each ciphertext. The array has the lowest. */
MONTGPU_CHECKED montgpu_status montgpu_array_import_pairs(
    montgpu_call call, montgpu_public_key key, montgpu_numbers ciphertexts, MONTGPU_ITEMS(const int64_t) exponents,
    montgpu_array *z);

#ifdef __cplusplus
}
#endif

#endif
