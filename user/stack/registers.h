/* The registers that a walk follows, by DWARF number, and how much code tells of a frame. */
#pragma once

#include "base/util.h"

#define WORD_SIZE 8

#ifdef ARCH_ARM64
#include "user/stack/registers_arm64.h"
#else
#include "user/stack/registers_x86_64.h"
#endif

#define HAS_LINK_REGISTER (REGISTER_RETURN != REGISTER_PC)
