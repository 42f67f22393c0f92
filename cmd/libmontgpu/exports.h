// The Go files include this, so that the compiler holds each exported function against its
// declaration in montgpu.h. Go has no const, and needs a name for each type that has one.
#ifndef MONTGPU_EXPORTS_H
#define MONTGPU_EXPORTS_H

#include <stdlib.h>

#include "montgpu.h"

typedef const char const_char;
typedef const uint8_t const_byte;
typedef const int64_t const_int64;
typedef const montgpu_array const_array;
typedef const montgpu_failure const_failure;

#endif
