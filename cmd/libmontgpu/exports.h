// The Go files include this, so that the compiler holds each exported function against its
// declaration in montgpu.h. Go has no const, and needs a name for each type that has one.
#ifndef MONTGPU_EXPORTS_H
#define MONTGPU_EXPORTS_H

#include <stdint.h>
#include <stdlib.h>

// Go's runtime ends the program if it comes upon a pointer that dangles, as that of an empty array may.
// So Go takes the caller's items by their address, which is passed just as a pointer is.
#define MONTGPU_ITEMS(type) uintptr_t

#include "montgpu.h"

typedef const char const_char;
typedef const uint8_t const_byte;
typedef const montgpu_failure const_failure;

#endif
