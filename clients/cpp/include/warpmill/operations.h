// Whole-array operations, by family. The files in proto/warpmill/v1 define their results exactly.
//
// Of an operation's several results, only those that a job needs are computed. A length, a bound or
// a count is an Array too: a C++ number, or a scalar that the same job computes.
#pragma once

#include "warpmill/operations/folding.h"
#include "warpmill/operations/grouping.h"
#include "warpmill/operations/moving.h"
#include "warpmill/operations/ordering.h"
